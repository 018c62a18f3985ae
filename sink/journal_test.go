package sink

import (
	"encoding/json"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func FuzzJournal(f *testing.F) {
	f.Add(`{"number":1,"kind":"write","run":"r","files":[{"name":"a.staged","dir":"d=1"}],"extension":".parquet","remove":["d=1/.b.parquet.crc"]}`)
	f.Add(`{"number":1,"kind":"drop","run":"r","remove":["../d=1/b.parquet"]}`)
	f.Add(`{"number":1,"kind":"drop","run":"r","remove":["/d=1/b.parquet"],"prune":["d=1/.."]}`)
	f.Add(`{"number":1,"kind":"group","run":"r","tables":{"..":1}}`)
	f.Add(`{"number":1,"kind":"write","run":"r","files":[{"name":"a.staged"}],"extension":"/../../a.parquet"}`)
	f.Add(`{"number":1,"kind":"clear","run":".."}`)
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := decodeRecord[journal]([]byte(body)); err == nil && !strings.Contains(strings.ToLower(body), "crc32") {
			t.Fatal("a record without a checksum was accepted")
		}
		data, err := encodeRecord(json.RawMessage(body))
		if err != nil {
			return
		}
		j, err := decodeRecord[journal](data)
		if err != nil || j.validate(1) != nil {
			return
		}
		data, err = encodeRecord(&j)
		if again, decodeErr := decodeRecord[journal](data); err != nil || decodeErr != nil || !cmp.Equal(again, j, cmpopts.EquateEmpty()) {
			t.Fatalf("%+v is stored as %s: %v, %v", j, data, err, decodeErr)
		}
		touched := append(append(j.Remove, j.Prune...), stagingDir(j.Run))
		for _, file := range j.Files {
			touched = append(touched, file.Name, j.target(file))
		}
		for table := range j.Tables {
			touched = append(touched, table)
		}
		for _, name := range touched {
			if path.Join("root", name) != "root/"+name {
				t.Fatalf("the journal may touch %q", name)
			}
		}
	})
}

func FuzzCommitName(f *testing.F) {
	for _, name := range []string{"0000000007", "0000000007.write.run-1.10.2.300", "0000000007.write", "x.draft", "-000000001"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		o, ok := parseCommitName(name)
		if again, _ := parseCommitName(strings.TrimPrefix(o.marker(), commitsDir+"/")); ok && again != o {
			t.Fatalf("%+v is read back as %+v", o, again)
		}
	})
}

func TestVersion1NameOfAnIncrementalCSVFile(t *testing.T) {
	const name = "d=1/part-00000-0123456789abcdef0123-0000.d3bn5c4e.q1a2b.csv.gz"
	if options, own := parseCSVName(name); !own || options != (CSVOptions{Delimiter: ';', Null: `\N`}) || queryHashInName(name) != "1a2b" {
		t.Errorf("got %+v and the hash %q", options, queryHashInName(name))
	}
}

func FuzzCSVName(f *testing.F) {
	f.Add(',', "", false)
	f.Add('§', `\N`, true)
	f.Add('\t', "s.csv", false)
	f.Fuzz(func(t *testing.T, delimiter rune, null string, spreadsheet bool) {
		if delimiter == 0 || !utf8.ValidRune(delimiter) {
			t.Skip()
		}
		options := CSVOptions{Delimiter: delimiter, Null: null, Spreadsheet: spreadsheet}
		name := "d=1/part-00000-0123456789abcdef0123-0000" + options.tag() + ".csv.gz"
		if back, own := parseCSVName(name); !own || back != options {
			t.Fatalf("%s is read as %+v, not as %+v", name, back, options)
		}
	})
}
