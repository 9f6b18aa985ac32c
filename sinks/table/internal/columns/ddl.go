package columns

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// DDL returns Hive's statements for a table. name may be database.table; location is a URI or an absolute
// path; folders are as Append gave them.
func DDL(schema *Schema, name, location string, folders []string) (string, error) {
	if schema == nil || schema.root.leaves == 0 {
		return "", errors.New("the table has no columns yet: write some events first")
	}
	parts := strings.Split(name, ".")
	for i, part := range parts {
		if part == "" || len(parts) > 2 || !isName(strings.ToLower(part)) {
			return "", fmt.Errorf("%q cannot be a table's name: use letters, digits and underscores, like logs or web.access_log", name)
		}
		parts[i] = "`" + part + "`"
	}
	table, location := strings.Join(parts, "."), strings.TrimSuffix(location, "/")
	var b strings.Builder
	fmt.Fprintf(&b, "CREATE EXTERNAL TABLE IF NOT EXISTS %s (\n  %s\n)\n", table, strings.Join(hiveMembers(schema.root, " "), ",\n  "))
	if len(schema.keys) > 0 {
		var keys []string
		for _, k := range schema.keys {
			keys = append(keys, "`"+k.Name+"` "+hiveType(k))
		}
		fmt.Fprintf(&b, "PARTITIONED BY (%s)\n", strings.Join(keys, ", "))
	}
	fmt.Fprintf(&b, "STORED AS PARQUET\nLOCATION %s;\n", literal(location))
	repair := false
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if folder == "" {
			continue
		}
		spec, err := schema.partitionSpec(folder)
		if err != nil {
			return "", err
		}
		if strings.Contains(spec, defaultPartition) { // Hive refuses that name in ADD PARTITION
			repair = true
			continue
		}
		fmt.Fprintf(&b, "ALTER TABLE %s ADD IF NOT EXISTS PARTITION (%s) LOCATION %s;\n", table, spec, literal(location+"/"+folder))
	}
	if repair {
		fmt.Fprintf(&b, "MSCK REPAIR TABLE %s;\n", table)
	}
	return b.String(), nil
}

func (s *Schema) partitionSpec(folder string) (string, error) {
	levels := strings.Split(folder, "/")
	for i, level := range levels {
		name, value, found := strings.Cut(level, "=")
		value, err := url.PathUnescape(value)
		if err != nil || !found || len(levels) != len(s.keys) || name != s.keys[i].Name {
			return "", fmt.Errorf("the folder %q is not a partition of this table: move it away", folder)
		}
		levels[i] = "`" + name + "`=" + literal(value)
	}
	return strings.Join(levels, ", "), nil
}

func hiveMembers(n *node, separator string) (members []string) {
	for _, m := range n.Members {
		if m.leaves > 0 {
			members = append(members, "`"+m.Name+"`"+separator+hiveType(m))
		}
	}
	return members
}

func hiveType(n *node) string {
	switch n.Kind {
	case kindList:
		return "ARRAY<" + hiveType(n.Item) + ">"
	case kindStruct:
		return "STRUCT<" + strings.Join(hiveMembers(n, ":"), ", ") + ">"
	case kindLong:
		return "BIGINT"
	case kindNull, kindJSON:
		return "STRING"
	default:
		return strings.ToUpper(n.Kind.String())
	}
}

// literal quotes text for Hive and Spark. Their shells split at semicolons and expand ${...} even inside quotes.
func literal(text string) string {
	quoted := []byte{'\''}
	for i, c := range []byte(text) {
		if c < ' ' || c == 0x7f || c == '\'' || c == '\\' || c == ';' || strings.HasPrefix(text[i:], "${") {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '\''))
}
