package sink

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/partex-project/partex/sink/internal/layout"
)

// settings is the options that shape a run's output, with the defaults filled in. A run keeps those that it began
// with.
type settings struct {
	Mode            Mode        `json:"mode"`
	PartitionBy     []string    `json:"partition_by,omitempty"`
	Only            Only        `json:"only,omitempty"`
	Format          Format      `json:"format"`
	Compression     Compression `json:"compression"`
	Coalesce        int         `json:"coalesce,omitempty"`
	FileSize        int64       `json:"file_size"`
	AllowNewColumns bool        `json:"allow_new_columns,omitempty"`
	CSV             CSVOptions  `json:"csv,omitzero"`
}

func (d *Dataset) settings() (settings, error) {
	mode, modeErr := ParseMode(string(d.Mode))
	format, formatErr := ParseFormat(string(d.Format))
	compression, compressionErr := ParseCompression(string(d.Compression))
	s := settings{
		Mode: mode, PartitionBy: d.PartitionBy, Only: d.Only, Format: format, Compression: cmp.Or(compression, Snappy),
		Coalesce: d.Coalesce, FileSize: cmp.Or(d.FileSize, layout.DefaultFileSize), AllowNewColumns: d.AllowNewColumns, CSV: d.CSV,
	}
	if format == CSV {
		s.Compression, s.CSV.Delimiter = cmp.Or(compression, Uncompressed), cmp.Or(d.CSV.Delimiter, ',')
	}
	if d.Coalesce < 0 || d.FileSize < 0 || d.Memory < 0 {
		return s, errors.New("--coalesce, --file-size and --memory may not be negative")
	}
	return s, errors.Join(modeErr, formatErr, compressionErr)
}

// checkWritable refuses options that contradict each other.
func (s settings) checkWritable() error {
	switch {
	case s.Mode == ModeOverwritePartitions && len(s.PartitionBy) == 0:
		return errors.New("--mode overwrite-partitions needs --partition-by; --mode overwrite replaces a whole dataset")
	case len(s.Only) > 0 && s.Mode != ModeOverwritePartitions && s.Mode != ModeAppend:
		return fmt.Errorf("--only goes with --mode overwrite-partitions or append; --mode %s is about the whole dataset", s.Mode)
	case len(s.Only) > 0 && len(s.PartitionBy) == 0:
		return errors.New("--only needs --partition-by")
	case s.Format != CSV && s.CSV != CSVOptions{}:
		return errors.New("the CSV options need --format csv")
	case len(s.CSV.Null) > maxNullToken:
		return fmt.Errorf("--csv-null may have up to %d bytes", maxNullToken)
	}
	return nil
}

// difference names the options in which s is not as it was, or returns "".
func (s settings) difference(was settings) string {
	var differences []string
	now := s.flags()
	for i, flag := range was.flags() {
		if flag != now[i] {
			differences = append(differences, flag+", now "+now[i])
		}
	}
	return strings.Join(differences, "; ")
}

func (s settings) flags() []string {
	return []string{
		fmt.Sprint("--mode ", s.Mode), fmt.Sprintf("--partition-by %q", s.PartitionBy), fmt.Sprintf("--only %q", s.Only),
		fmt.Sprint("--format ", s.Format), fmt.Sprint("--compression ", s.Compression), fmt.Sprint("--coalesce ", s.Coalesce),
		fmt.Sprint("--file-size ", s.FileSize), fmt.Sprint("--allow-new-columns=", s.AllowNewColumns),
		s.CSV.flags(),
	}
}

func (s settings) layoutOptions() layout.Options {
	return layout.Options{PartitionBy: s.PartitionBy, Only: s.Only, FileSize: s.FileSize, Format: layout.Format{
		CSV: s.Format == CSV, Compression: string(s.Compression),
		Delimiter: s.CSV.Delimiter, Null: s.CSV.Null, Spreadsheet: s.CSV.Spreadsheet,
	}}
}

// readFormat returns how to read the files.
func (s settings) readFormat(files []dataFile) (_ layout.Format, err error) {
	s.CSV, err = csvOptionsOf(files, s.CSV)
	return s.layoutOptions().Format, err
}
