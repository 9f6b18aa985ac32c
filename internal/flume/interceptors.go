package flume

import (
	"regexp"
	"slices"
	"strings"
)

type interceptorFunc func(section) []*mapping

// oneProcessor takes a translator that returns nil for an interceptor that does nothing, or is refused.
func oneProcessor(translate func(section) *mapping) interceptorFunc {
	return func(s section) []*mapping {
		if p := translate(s); p != nil {
			return []*mapping{p}
		}
		return nil
	}
}

// interceptorsOf returns the processors that a source's interceptors become.
func interceptorsOf(source section) (processors []*mapping) {
	const core, morphline = "org.apache.flume.interceptor.", "org.apache.flume.sink.solr.morphline."
	kinds := []kind[interceptorFunc]{
		{alias: "timestamp", class: core + "TimestampInterceptor$Builder", translate: oneProcessor(timestampInterceptor)},
		{alias: "host", class: core + "HostInterceptor$Builder", translate: oneProcessor(hostInterceptor)},
		{alias: "static", class: core + "StaticInterceptor$Builder", translate: staticInterceptor},
		{alias: "remove_header", class: core + "RemoveHeaderInterceptor$Builder", translate: oneProcessor(removeHeader)},
		{alias: "search_replace", class: core + "SearchAndReplaceInterceptor$Builder", translate: oneProcessor(searchReplace)},
		{alias: "regex_filter", class: core + "RegexFilteringInterceptor$Builder", translate: oneProcessor(regexFilter)},
		{alias: "regex_extractor", class: core + "RegexExtractorInterceptor$Builder", translate: oneProcessor(regexExtractor)},
		{alias: "uuid", class: morphline + "UUIDInterceptor$Builder", translate: oneProcessor(uuidInterceptor)},
		{class: morphline + "MorphlineInterceptor$Builder", instead: "import the file without it, and write its commands as parse, set and filter processors, as docs/processors.md shows"},
	}
	byName := map[string][]*mapping{}
	for _, s := range source.listed("interceptors") {
		if translate, found := choose(s, kinds, "", "use the processors of docs/processors.md, or write one in Go or Python, as docs/plugins.md shows"); found {
			byName[s.name] = translate(s)
		}
	}
	// One that is listed twice runs twice.
	for _, name := range source.get("interceptors").words() {
		processors = append(processors, byName[name]...)
	}
	return processors
}

func (s section) stamp(header value, with string, preserve bool) *mapping {
	settings := s.component("stamp").set("field", header.asField()).set("with", with)
	if s.flag("preserveExisting", preserve) {
		settings.set("keep_existing", true)
	}
	return settings
}

func timestampInterceptor(s section) *mapping {
	return s.stamp(s.get("headerName").or("timestamp"), "unix_ms", false)
}

func hostInterceptor(s section) *mapping {
	with := "fqdn"
	if s.flag("useIP", true) {
		with = "address"
	}
	return s.stamp(s.get("hostHeader").or("host"), with, false)
}

func uuidInterceptor(s section) *mapping {
	settings := s.stamp(s.get("headerName").or("id"), "uuid", true)
	if prefix := s.get("prefix"); prefix.set {
		settings.set("prefix", prefix)
	}
	return settings
}

func staticInterceptor(s section) []*mapping {
	name := field(s.get("key").or("key").text)
	constant := s.mapping().set(name, s.get("value").or("value"))
	switch {
	case s.flag("preserveExisting", true):
		return []*mapping{s.component("set").set("defaults", constant)}
	case slices.Contains([]string{"body", "key", "time"}, name): // values would take these for the event's own parts
		return []*mapping{s.component("select").set("drop", []string{name}), s.component("set").set("defaults", constant)}
	}
	return []*mapping{s.component("set").set("values", constant)}
}

func removeHeader(s section) *mapping {
	var names []string
	if name := s.get("withName"); name.set {
		names = append(names, name.text)
	}
	list := s.get("fromList")
	if separator, ok := javaNamePattern(s, "fromListSeparator", s.get("fromListSeparator").or(`\s*,\s*`)); ok {
		names = append(names, regexp.MustCompile(separator.text).Split(list.text, -1)...)
	}
	var fields []string
	for _, name := range names {
		if name != "" && !slices.Contains(fields, field(name)) {
			fields = append(fields, field(name))
		}
	}
	settings, matching := s.component("select"), s.get("matching")
	if len(fields) > 0 {
		settings.set("drop", fields)
	}
	if matching.set {
		pattern, _ := javaNamePattern(s, "matching", matching)
		settings.set("drop_matching", pattern.with("^(?:"+pattern.text+")$"))
	} else if len(fields) == 0 {
		s.warn("type", "it removes nothing, in Flume too: give it withName, fromList or matching")
		return nil
	}
	return settings
}

func regexFilter(s section) *mapping {
	v, how := s.get("regex").or(".*"), "keep"
	if s.flag("excludeEvents", false) {
		how = "drop"
	}
	r, _ := s.regex("regex", v, forTest)
	quoted := "`" + strings.ReplaceAll(r.text, "`", `\x60`) + "`"
	if r.text == regexp.QuoteMeta(r.text) {
		return s.component("filter").set(how, v.with("body contains "+quoted))
	}
	return s.component("filter").set(how, v.with("body matches "+quoted))
}

func regexExtractor(s section) *mapping {
	const class = "org.apache.flume.interceptor.RegexExtractorInterceptor"
	v := s.need("regex")
	r, ok := s.regex("regex", v, forGroups)
	s.need("serializers")
	settings, byName := s.component("extract").set("pattern", v.with(r.text)), map[string]*mapping{}
	for _, serializer := range s.listed("serializers") {
		group := serializer.mapping().set("field", serializer.need("name").asField())
		isTime, _ := choose(serializer, []kind[bool]{
			{alias: "default", class: class + "PassThroughSerializer"},
			{class: class + "MillisSerializer", translate: true},
		}, "default", "take the text as it is, and change it with a set processor in the imported file")
		if byName[serializer.name] = group; isTime {
			group.set("time_format", jodaPattern(serializer, "pattern"))
		}
	}
	var groups []*mapping
	for i, name := range s.get("serializers").words() {
		if i+1 < len(r.groups) {
			groups = append(groups, byName[name])
		} else if ok && v.set {
			s.warn("serializers", "the regex has no group %d, so %s sets nothing, in Flume too", i+1, name)
		}
	}
	if len(groups) == 0 {
		return nil
	}
	return settings.set("groups", groups)
}
