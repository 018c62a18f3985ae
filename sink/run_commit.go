package sink

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"path"
	"slices"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/sink/internal/hivepath"
	"github.com/partex-project/partex/sink/internal/layout"
)

// commit publishes the run, and returns the tables' summaries by name. It reports whether it passed the commit
// point, which it may have done in spite of an error.
func (r *run) commit(ctx context.Context) (_ map[string]extract.Summary, committed bool, _ error) {
	r.ending.Lock()
	defer r.ending.Unlock()
	harvests, err := r.gather(ctx)
	if err != nil {
		return nil, false, err
	}
	var changes []placed
	j, err := r.home.commit(ctx, r.id, func(l ledger) (*journal, error) {
		if err := r.checkStaged(ctx); err != nil {
			return nil, err
		}
		if changes, err = r.decide(ctx, harvests); err != nil {
			return nil, err
		}
		if r.claiming.Store(true); !r.Group {
			return changes[0].journal, nil
		}
		return r.home.prepare(ctx, r.id, l.last+1, changes)
	})
	if err != nil {
		return nil, false, err
	}
	notices, err := r.home.complete(ctx, j)
	return r.summarize(changes, notices), true, err
}

// decide returns the journal of each table that is not skipped. At Begin, every harvest is nil.
func (r *run) decide(ctx context.Context, harvests []*harvest) ([]placed, error) {
	if !r.Group {
		j, err := r.tables[0].decide(ctx, harvests[0])
		return []placed{{r.home, j}}, err
	}
	if err := r.checkGroupRoot(ctx); err != nil {
		return nil, err
	}
	return r.examineTables(ctx, harvests)
}

func (r *run) checkStaged(ctx context.Context) error {
	if staged, err := r.home.has(ctx, manifestName(r.id)); err != nil || staged {
		return err
	}
	return r.home.whyGone(ctx, r.id)
}

// gather returns what each table is to publish, once all of it is durable.
func (r *run) gather(ctx context.Context) ([]*harvest, error) {
	if err := r.flusher.wait(ctx); err != nil {
		return nil, err
	}
	sizes, err := r.listStaging(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := sizes.of(path.Base(manifestName(r.id))); !ok {
		return nil, r.home.whyGone(ctx, r.id)
	}
	harvests := make([]*harvest, len(r.tables))
	for i, t := range r.tables {
		if t.skipped.Load() {
			continue
		}
		files, err := t.stagedFiles(ctx, sizes)
		if err == nil {
			harvests[i], err = t.arrange(ctx, files)
		}
		if err != nil {
			return nil, t.named(err)
		}
	}
	if err := r.flusher.wait(ctx); err != nil {
		return nil, err
	}
	return harvests, r.home.store.Sync(ctx, r.scratch())
}

// stagedSizes is the size of everything in a run's directory. It is keyed by a hash of the name, as the names would
// be most of a large commit's memory.
type stagedSizes map[uint64]int64

var nameSeed = maphash.MakeSeed()

func (s stagedSizes) of(name string) (size int64, found bool) {
	size, found = s[maphash.String(nameSeed, name)]
	return size, found
}

func (r *run) listStaging(ctx context.Context) (stagedSizes, error) {
	sizes := stagedSizes{}
	for entry, err := range r.home.store.List(ctx, r.scratch(), nil) {
		if err != nil {
			return nil, err
		}
		sizes[maphash.String(nameSeed, path.Base(entry.Name))] = entry.Size
	}
	return sizes, nil
}

// harvest is the files that a run publishes in one table.
type harvest struct {
	files []layout.File
	dirs  []string // sorted
}

// arrange turns the partitions' files into those to publish.
func (t *table) arrange(ctx context.Context, files []layout.File) (*harvest, error) {
	h := &harvest{dirs: layout.Dirs(files)}
	if len(h.dirs) > hivepath.MaxDirectories {
		return nil, fmt.Errorf("--partition-by %q makes %d directories, and the limit is %d: choose columns with fewer values",
			t.layout.Directory.Names(), len(h.dirs), hivepath.MaxDirectories)
	}
	var err error
	if h.files, err = t.rewrite(ctx, files); err != nil {
		return nil, err
	}
	return h, t.tryLongestName(ctx, h.files)
}

// rewrite coalesces the files, or makes the one that holds the schema of an empty result.
func (t *table) rewrite(ctx context.Context, files []layout.File) (_ []layout.File, err error) {
	output := t.run.Output
	empty := len(files) == 0 && len(output.PartitionBy) == 0
	if empty && t.plan.Watermark != nil && t.plan.Watermark.Loaded { // the dataset has the schema
		return nil, nil
	}
	if !empty && output.Coalesce == 0 {
		return files, nil
	}
	a := t.newAttempt(ctx, 0)
	if empty {
		files = make([]layout.File, 1)
		files[0], err = t.layout.WriteEmpty(ctx, a.storage())
	} else {
		files, err = t.layout.Coalesce(ctx, files, output.Coalesce, a.storage())
	}
	if err != nil {
		return nil, errors.Join(err, a.discard(ctx))
	}
	a.detach()
	return files, nil
}

// tryLongestName finds out before the commit point whether the store takes a path near its limits, such as the
// 1,024 bytes of a key in S3.
func (t *table) tryLongestName(ctx context.Context, files []layout.File) error {
	if len(files) == 0 {
		return nil
	}
	const surelyShort = 255
	longest := slices.MaxFunc(files, func(a, b layout.File) int { return len(a.Dir) + len(a.Name) - len(b.Dir) - len(b.Name) })
	name := path.Join(longest.Dir, longest.Name+t.extension()+stagedSuffix)
	if len(t.locate(name)) <= surelyShort {
		return nil
	}
	if err := t.store.Touch(ctx, path.Join(t.run.scratch(), "names", t.path(name))); err != nil {
		return fmt.Errorf("the destination and the values of --partition-by %q make a path that the store refuses: %w", t.layout.Directory.Names(), err)
	}
	return nil
}

func (r *run) summarize(changes []placed, notices []string) map[string]extract.Summary {
	journals := map[string]*journal{}
	for _, c := range changes {
		journals[c.dir] = c.journal
	}
	summaries := map[string]extract.Summary{}
	notices = slices.Concat(r.notices, notices)
	for _, t := range r.tables {
		summary := extract.Summary{Skipped: true}
		if j := journals[t.dir]; j != nil {
			summary = j.outcome().summary()
			summary.Directories, summary.Notices, notices = j.directories(), notices, nil
			if len(j.Files) == 0 && t.plan.Watermark != nil {
				summary.Notices = append(summary.Notices, "there are no new rows to load")
			} else if len(j.Files) == 0 {
				summary.Notices = append(summary.Notices, "the result has no rows, so no directory and no file was written")
			}
		}
		summaries[t.plan.Name] = summary
	}
	return summaries
}

func (o outcome) summary() extract.Summary {
	return extract.Summary{Result: extract.Result{Rows: o.rows, Files: o.files, Bytes: o.bytes}}
}
