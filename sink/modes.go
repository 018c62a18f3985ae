package sink

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/sink/internal/hivepath"
)

// decide checks the run against the dataset as it is now, and returns the journal that would publish h. It runs
// once at Begin, where h is nil, and then for every number that the commit tries. What it has seen still holds at
// the commit point, so this is the place for every precondition.
func (t *table) decide(ctx context.Context, h *harvest) (*journal, error) {
	mode := t.run.Output.Mode
	existing, err := t.scan(ctx, mode != ModeError && mode != ModeIgnore)
	if err != nil {
		return nil, err
	}
	if h == nil {
		h = &harvest{}
	} else if err := t.checkWatermark(ctx); err != nil {
		return nil, err
	}
	j := &journal{Kind: kindWrite, Files: h.files, Extension: t.extension(), Remove: existing.summaries}
	replaced := t.replaced(h)
	return j, inOrder(
		func() error { return t.checkMode(existing) },
		func() error { return existing.removal(t.folder, j, replaced) },
		func() error { return t.checkColumns(ctx, existing, replaced) },
		func() error { return t.checkTargets(ctx, existing, h.dirs) },
	)
}

// replaced returns the test for the directories whose files make way for h.
func (t *table) replaced(h *harvest) func(dir string) bool {
	switch output := t.run.Output; {
	case output.Mode != ModeOverwritePartitions:
		return func(string) bool { return output.Mode == ModeOverwrite }
	case len(output.Only) > 0:
		return remembered(t.layout.Selection.Match)
	}
	keys := slices.Clone(h.dirs)
	for i, dir := range keys {
		if key := hivepath.Key(dir, t.layout.Directory); key != dir { // or else the two share their bytes
			keys[i] = key
		}
	}
	slices.Sort(keys)
	return remembered(func(dir string) bool {
		_, receiving := slices.BinarySearch(keys, hivepath.Key(dir, t.layout.Directory))
		return receiving
	})
}

// remembered spares test the repeated questions of files that come directory by directory.
func remembered(test func(dir string) bool) func(string) bool {
	var last string
	var known, answer bool
	return func(dir string) bool {
		if !known || dir != last {
			last, known, answer = dir, true, test(dir)
		}
		return answer
	}
}

func (t *table) checkMode(existing *tree) error {
	visible := slices.DeleteFunc(slices.Clone(existing.foreign), func(name string) bool {
		return slices.ContainsFunc(strings.Split(name, "/"), isHidden)
	})
	noDataset := len(existing.files) == 0 && len(visible) > 0
	switch mode := t.run.Output.Mode; {
	case !existing.exists, mode == ModeOverwrite:
		return nil
	case mode == ModeError && noDataset && len(existing.dirs) == 0:
		return fmt.Errorf("%w: %w", ErrExists, errForeign(t.folder, visible))
	case mode == ModeError:
		return fmt.Errorf("%w: %s; choose --mode append, overwrite, overwrite-partitions or ignore", ErrExists, t.folder)
	case mode == ModeIgnore:
		return fmt.Errorf("%s: %w", t.folder, extract.ErrSkipped)
	case noDataset:
		return errForeign(t.folder, visible)
	}
	return t.checkLevels(existing)
}

func (t *table) checkLevels(existing *tree) error {
	want := t.layout.Directory.Names()
	for _, dir := range existing.dataDirs() {
		if have := hivepath.Columns(dir); !slices.Equal(have, want) {
			return fmt.Errorf("the layout differs: %s is %s, and this run is %s; use the same --partition-by, or --mode overwrite",
				t.folder, describeLevels(have), describeLevels(want))
		}
	}
	return nil
}

func describeLevels(columns []string) string {
	if len(columns) == 0 {
		return "not partitioned"
	}
	return fmt.Sprintf("partitioned by %q", columns)
}

// checkColumns compares the run's schema with that of the files that stay.
func (t *table) checkColumns(ctx context.Context, existing *tree, replaced func(dir string) bool) error {
	staying := sampleFiles(existing.files, replaced)
	if len(staying) == 0 {
		return nil
	}
	found, err := t.inspect(ctx, t.run.Output, staying)
	if err == nil {
		err = t.layout.CheckAppend(found, t.run.Output.AllowNewColumns)
	}
	if own := t.run.Output.CSV; err == nil && found.CSV {
		if recorded, _ := csvOptionsOf(staying, own); recorded != own { // inspect has met any error
			err = fmt.Errorf("its files were written with %s, and this run has %s", recorded.flags(), own.flags())
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.folder, err)
	}
	return nil
}

// checkTargets makes sure that each of the directories can be made, and will be a directory of its own.
func (t *table) checkTargets(ctx context.Context, existing *tree, dirs []string) error {
	if len(dirs) == 0 || len(t.layout.Directory) == 0 {
		return nil
	}
	if obstacles := among(slices.Concat(existing.foreign, existing.links), withAncestors(dirs)); len(obstacles) > 0 {
		return errForeign(t.folder, obstacles)
	}
	return t.run.checkFolding(ctx, slices.Concat(existing.dirs, dirs))
}

// checkFolding fails if the store takes two of the directories for one. It is asked only if that could be.
func (r *run) checkFolding(ctx context.Context, dirs []string) error {
	collision := hivepath.CheckFolding(dirs, true)
	if collision == nil {
		return nil
	}
	if folds, err := r.home.has(ctx, strings.ToUpper(manifestName(r.id))); err != nil || folds {
		return cmp.Or(err, collision)
	}
	// macOS ignores the Unicode form even on a disk that tells letter case apart.
	if collision = hivepath.CheckFolding(dirs, false); collision == nil {
		return nil
	}
	if err := r.home.store.Touch(ctx, r.scratch()+"/\u00e9"); err != nil {
		return err
	}
	if folds, err := r.home.has(ctx, stagingDir(r.id)+"/e\u0301"); err != nil || !folds {
		return err
	}
	return collision
}
