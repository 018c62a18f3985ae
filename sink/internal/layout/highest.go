package layout

import (
	"cmp"
	"context"
	"sync"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/internal/wait"
)

// Watermark finds the highest value in a column of numbers or times. hashInName returns the query hash of a file
// whose footer has none.
func (t *Table) Watermark(ctx context.Context, column extract.Column, hashInName func(string) string) (extract.Watermark, error) {
	mark := extract.Watermark{Column: column}
	var mu sync.Mutex
	highest := extract.NewVector(column.Type)
	note := func(values *extract.Vector, queryHash string) {
		mu.Lock()
		defer mu.Unlock()
		for row := range values.Len() {
			if mark.Loaded = true; values.IsNull(row) {
				continue
			}
			// A tie is broken so that the order in which the files are read does not matter.
			if highest.Len() == 0 || cmp.Or(values.Ordinal(row).Cmp(highest.Ordinal(0)), cmp.Compare(queryHash, mark.QueryHash)) > 0 {
				mark.QueryHash = queryHash
				highest.Truncate(0)
				highest.AppendRange(values, row, row+1)
			}
		}
	}
	const filesAtOnce = 8 // each may hold its read-ahead
	err := wait.Each(ctx, filesAtOnce, len(t.Files), func(ctx context.Context, i int) error {
		file, recorded, err := t.openRecorded(ctx, t.Files[i])
		if err != nil {
			return err
		}
		defer file.close()
		queryHash := cmp.Or(recorded.QueryHash, hashInName(t.Files[i].Name))
		if at := position(file.schema, column.Name); at >= 0 && file.parquet != nil && file.schema[at].Type == column.Type {
			if maxima, ok := file.parquet.Maxima(at); ok {
				note(&maxima, queryHash)
				return nil
			}
		}
		err = file.scan(ctx, t.Files[i].Dir, extract.Schema{column}, func(b *extract.Batch) bool {
			note(&b.Vectors[0], queryHash)
			return true
		})
		if err != nil {
			return readError(t.Files[i], err)
		}
		return nil
	})
	if highest.Len() > 0 {
		mark.Highest = string(highest.Format(nil, 0))
	}
	return mark, err
}
