package sink

import (
	"context"
	"errors"
	"fmt"

	"github.com/partex-project/partex/extract"
)

var _ extract.Appender = (*Dataset)(nil)

// Watermark implements [extract.Appender]. It takes the highest value from the statistics of the Parquet files that
// this package wrote, and reads that column of any others.
func (d *Dataset) Watermark(ctx context.Context, column extract.Column) (extract.Watermark, error) {
	mark := extract.Watermark{Column: extract.Column{Name: column.Name, Type: column.Type}}
	v, err := d.snapshot(ctx)
	if err != nil || len(v.files) == 0 {
		return mark, err
	}
	chosen, err := d.choose(ctx, v, "", nil)
	if err != nil {
		return mark, err
	}
	if _, err := chosen.Schema.Find(column.Name); err != nil {
		return mark, fmt.Errorf("%s has rows, but no incremental column: %w", d.Store, err)
	}
	mark, err = chosen.Watermark(ctx, mark.Column, queryHashInName)
	return mark, chosen.confirm(ctx, err)
}

// incrementalMode returns the mode of a run with those plans.
func (d *Dataset) incrementalMode(plans []*extract.Plan, mode Mode) (Mode, error) {
	switch {
	case len(plans) == 0 || plans[0].Watermark == nil:
		return mode, nil
	case d.Mode != "" && mode != ModeAppend:
		return mode, fmt.Errorf("an incremental load appends, so it does not go with --mode %s", mode)
	}
	return ModeAppend, nil
}

var errOvertaken = errors.New("another run has changed the dataset since this incremental load began, so it loaded nothing")

// checkWatermark keeps two incremental runs from appending the same rows.
func (t *table) checkWatermark(ctx context.Context) error {
	planned := t.plan.Watermark
	if planned == nil {
		return nil
	}
	dataset := Dataset{Store: t.store, Format: t.run.Output.Format, CSV: t.run.Output.CSV}
	now, err := dataset.Watermark(ctx, planned.Column)
	if err == nil && now != *planned {
		err = fmt.Errorf("%s: %w", t.folder, errOvertaken)
	}
	return err
}
