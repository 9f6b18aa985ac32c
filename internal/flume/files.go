package flume

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/internal/settings"
)

func fileSources() []kind[sourceFunc] {
	return []kind[sourceFunc]{
		{alias: "TAILDIR", class: "org.apache.flume.source.taildir.TaildirSource", translate: taildirSource},
		{alias: "spooldir", class: "org.apache.flume.source.SpoolDirectorySource", translate: spoolSource},
		{alias: "exec", class: "org.apache.flume.source.ExecSource", translate: execSource},
	}
}

// globbable is a regular expression that a glob says exactly. Two stars in a row would mean any depth.
var globbable = regexp.MustCompile(`^(\.\*)?(([\w-]|\\\.)+(\.\*)?)*$`)

// namePattern returns a glob for a Java pattern of whole names, and sets key to what no glob can say.
func namePattern(s section, from string, v value, to *mapping, key string) (glob string, exact bool) {
	if bare := strings.TrimSuffix(strings.TrimPrefix(v.text, "^"), "$"); bare != "" && globbable.MatchString(bare) {
		return strings.NewReplacer(`\.`, ".", ".*", "*").Replace(bare), true
	}
	if re2, ok := javaNamePattern(s, from, v); ok {
		to.set(key, re2.with("^(?:"+re2.text+")$"))
	}
	return "*", false
}

// fileHeaderOf gives the field file the name that Flume's header has, if there is one.
func fileHeaderOf(s section, part *source) {
	key := s.get("fileHeaderKey").or("file")
	switch {
	case !s.flag("fileHeader", false):
		part.extras = append(part.extras, "file")
	case key.text != "file":
		part.processors = append(part.processors, s.component("select").set("rename", s.mapping().set("file", field(key.text))))
	}
}

// wholeLines is for the sources that never cut a line in Flume, where only Kafka's producer sets a limit.
func wholeLines(s section, settings *mapping) *mapping {
	const producersDefault = 1 << 20
	if s.largestRecord > producersDefault {
		settings.set("max_event_size", mebibytes(min(s.largestRecord, 16<<20)))
	}
	return settings
}

func taildirSource(s section) (parts []source) {
	s.tuning("batchSize", "maxBatchCount", "idleTimeout", "writePosInterval", "cachePatternMatching", "backoffSleepIncrement", "maxBackoffSleep")
	positions := s.get("positionFile").or(inHome(".flume/taildir_position.json")).absolute()
	groups := s.need("filegroups").words()
	slices.Sort(groups)
	taken := map[string][]string{} // the earlier groups' names, by folder
	for _, group := range slices.Compact(groups) {
		key := "filegroups." + group
		pattern := s.get(key)
		if !pattern.set {
			s.warn("filegroups", "the group %s has no pattern, so it is left out, as in Flume", group)
			continue
		}
		dir, name := filepath.Split(pattern.text)
		part := source{mapping: wholeLines(s, s.component("file")), suffix: group}
		glob, _ := namePattern(s, key, pattern.with(name), part.mapping, "name_regex")
		dir = pattern.with(dir).absolute().text
		part.set("paths", pattern.with(filepath.Join(settings.LiteralGlob(dir), glob))).set("take_over", positions)
		if len(taken[dir]) > 0 { // Flume reads a file once, however many groups match it
			part.set("exclude_regex", "^(?:"+strings.Join(taken[dir], "|")+")$")
		}
		if re2, ok := javaNamePattern(s, key, pattern.with(name)); ok {
			taken[dir] = append(taken[dir], "(?:"+re2.text+")")
		}
		if s.flag("skipToEnd", false) {
			part.set("start", "latest")
		}
		if s.flag("byteOffsetHeader", false) {
			part.set("offset_field", "byteoffset")
		}
		fileHeaderOf(s, &part)
		for _, header := range s.keys("headers." + group + ".") {
			v := s.get("headers." + group + "." + header)
			part.setHeader(v.with(header), "values", v)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 && len(groups) > 0 {
		s.refuse("filegroups", "no group has a pattern: add filegroups.%s = /folder/name", groups[0])
	}
	return parts
}

func spoolSource(s section) []source {
	s.tuning("batchSize", "maxBackoff", "pollDelay", "bufferMaxLines")
	dir := s.need("spoolDir").absolute()
	part := source{mapping: s.component("file"), extras: []string{"part", "partial"}}
	root, exclude := settings.LiteralGlob(dir.text), []string{".*"}
	under, recursive := root, s.flag("recursiveDirectorySearch", false)
	if recursive {
		under += "/**"
		exclude = append(exclude, under+"/.*/**")
	}
	if ignore := s.get("ignorePattern"); ignore.set && ignore.text != "^$" {
		switch glob, exact := namePattern(s, "ignorePattern", ignore, part.mapping, "exclude_regex"); {
		case exact && recursive:
			exclude = append(exclude, glob, under+"/"+glob+"/**")
		case exact:
			exclude = append(exclude, glob)
		case recursive:
			s.refuse("ignorePattern", `for folders it can have only letters, digits, \. and .*: simplify it, or use millrace.exclude`)
		}
	}
	glob, _ := namePattern(s, "includePattern", s.get("includePattern").or(".*"), part.mapping, "name_regex")
	part.set("paths", list{dir, []string{filepath.Join(under, glob)}}).set("exclude", list{dir, exclude})

	spool := part.under("spool").set("then", "rename").set("suffix", s.get("fileSuffix").or(".COMPLETED"))
	switch policy := s.get("deletePolicy").or("never"); strings.ToLower(policy.text) {
	case "immediate":
		spool.set("then", "delete")
	case "never":
	default:
		s.refuse("deletePolicy", "%q is neither never nor immediate", policy.text)
	}
	if !strings.EqualFold(s.get("trackingPolicy").or("rename").text, "rename") {
		s.refuse("trackingPolicy", "only rename is carried over: move the finished files away and use that, or use TAILDIR")
	}
	s.get("trackerDir")
	s.warn("spoolDir", "a file that Flume has half read is sent again from its start, and a line loses the CR of a CRLF, which Flume keeps")
	if !strings.EqualFold(s.get("consumeOrder").or("oldest").text, "oldest") {
		s.warn("consumeOrder", "files are read side by side, each in its own order")
	}
	if name := s.get("deserializer").or("LINE").text; !strings.EqualFold(name, "LINE") && name != "org.apache.flume.serialization.LineDeserializer$Builder" {
		s.refuse("deserializer", "only LINE is carried over: write the files as lines, or write a source plugin")
	}
	part.set("charset", s.get("inputCharset").or("utf-8"))
	if !strings.EqualFold(strings.ReplaceAll(s.get("deserializer.outputCharset").or("utf8").text, "-", ""), "utf8") {
		s.refuse("deserializer.outputCharset", "lines are converted to UTF-8 only: write UTF-8")
	}
	if policy := s.get("decodeErrorPolicy"); policy.set && !strings.EqualFold(policy.text, "replace") {
		s.warn("decodeErrorPolicy", "bytes that are not of the charset become U+FFFD, as with REPLACE")
	}
	length := s.number("deserializer.maxLineLength", s.number("bufferMaxLineLength", 2048))
	if length < 1<<10 {
		s.refuse("deserializer.maxLineLength", "lines cannot be cut shorter than 1024 bytes: raise it")
	}
	part.set("max_event_size", min(length, 16<<20))
	if key := s.get("basenameHeaderKey").or("basename"); s.flag("basenameHeader", false) {
		part.set("name_field", key)
	}
	fileHeaderOf(s, &part)
	return []source{part}
}
