package sink

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strconv"
)

// A CSV file has no footer, so its name records the options that are not the default, and any query hash.

// maxNullToken keeps such a name within 255 bytes.
const maxNullToken = 64

var ownCSVName = regexp.MustCompile(`^part-\d+-[0-9a-f]{20}-\d+(?:\.d([0-9a-f]{1,6})n((?:[0-9a-f]{2})*)(s?))?(?:\.q([0-9a-f]+))?\.csv`)

// tag returns the part of a file's name that records the options.
func (o CSVOptions) tag() string {
	o.Delimiter = cmp.Or(o.Delimiter, ',')
	if o == (CSVOptions{Delimiter: ','}) {
		return ""
	}
	tag := fmt.Sprintf(".d%xn%x", o.Delimiter, o.Null)
	if o.Spreadsheet {
		tag += "s"
	}
	return tag
}

// extension returns what the names of the table's files end with.
func (t *table) extension() string {
	output, query := t.run.Output, ""
	if output.Format == CSV && t.plan.QueryHash != "" {
		query = ".q" + t.plan.QueryHash
	}
	return output.CSV.tag() + query + output.layoutOptions().Format.Extension()
}

// queryHashInName returns the hash that a CSV file's name records, or "".
func queryHashInName(name string) string {
	if match := ownCSVName.FindStringSubmatch(path.Base(name)); match != nil {
		return match[4]
	}
	return ""
}

func (o CSVOptions) flags() string {
	return fmt.Sprintf("--csv-delimiter %q --csv-null %q --csv-spreadsheet=%t", cmp.Or(o.Delimiter, ','), o.Null, o.Spreadsheet)
}

// parseCSVName returns the options of a CSV file that this package named.
func parseCSVName(name string) (o CSVOptions, own bool) {
	if !isCSV(name) {
		return o, false
	}
	match := ownCSVName.FindStringSubmatch(path.Base(name))
	if match == nil {
		return o, false
	}
	delimiter, _ := strconv.ParseInt(match[1], 16, 32) // the pattern admits only what parses, or nothing
	null, _ := hex.DecodeString(match[2])
	return CSVOptions{Delimiter: cmp.Or(rune(delimiter), ','), Null: string(null), Spreadsheet: match[3] != ""}, true
}

// csvOptionsOf returns the options that the names of the files record or, if none does, those given.
func csvOptionsOf(files []dataFile, given CSVOptions) (CSVOptions, error) {
	var first string
	for _, file := range files {
		switch recorded, own := parseCSVName(file.path); {
		case !own:
		case first == "":
			first, given = file.path, recorded
		case recorded != given:
			return given, fmt.Errorf("%s was written with %s, but %s with %s", first, given.flags(), file.path, recorded.flags())
		}
	}
	return given, nil
}
