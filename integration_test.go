package partex_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/internal/location"
	"github.com/partex-project/partex/internal/testserver"
	"github.com/partex-project/partex/partitioner"
	"github.com/partex-project/partex/sink"
)

const orderCount = 2000

// createOrders makes a table whose columns all rise with id, so that a filter rules out whole files by their
// statistics. Each column but id has NULLs.
func createOrders(t *testing.T, db *testserver.DB) {
	t.Helper()
	db.MustExec(t, "CREATE TABLE orders (id integer PRIMARY KEY, host varchar(20), amount decimal(20,2), due date, note varchar(20))")
	hosts := []string{"'a b'", "'db/1=x'", "'o''neil'", "'Ünï'", "NULL"}
	notes := []string{"''", "'0'", "'a'", "'z'", "'é'", "'漢'"}
	fill(t, db, "orders", orderCount, func(i int) string {
		if i%97 == 0 {
			return fmt.Sprintf("%d, NULL, NULL, NULL, NULL", i-1000)
		}
		due := time.Date(1969, 12, 29+i/400, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		return fmt.Sprintf("%d, %s, %d.25, '%s', %s", i-1000, hosts[i%5], (i-900)*1000, due, notes[i*6/orderCount])
	})
}

// orderFilters has conditions in SQL, and the same for pyarrow.
var orderFilters = map[string]string{
	"1 = 1":                          "c('id').is_valid()",
	"id = -1000 OR id = 999":         "(c('id') == -1000) | (c('id') == 999)",
	"amount < -899000 OR amount > 0": "(c('amount') < Decimal('-899000.00')) | (c('amount') > Decimal('0.00'))",
	"amount BETWEEN -2000 AND 2000":  "(c('amount') >= Decimal('-2000.00')) & (c('amount') <= Decimal('2000.00'))",
	"due = '1969-12-31'":             "c('due') == date(1969, 12, 31)",
	"due IS NULL":                    "c('due').is_null()",
	"note = '' OR note = '漢'":        "(c('note') == '') | (c('note') == '漢')",
	"host = 'db/1=x' AND note = 'z'": "(c('host') == 'db/1=x') & (c('note') == 'z')",
}

const readOrders = `
import json, sys, duckdb, pyarrow.dataset as ds
from datetime import date
from decimal import Decimal
from pyarrow.dataset import field as c
names, found = ["id", "host", "amount", "due", "note"], {}
text = lambda rows: sorted("|".join(map(str, row)) for row in rows)
for root in sys.argv[2:]:
    dataset = ds.dataset(root, partitioning="hive")
    for sql, expression in json.loads(sys.argv[1]).items():
        query = f"SELECT {', '.join(names)} FROM '{root}/**/*.parquet' WHERE {sql}"
        found.setdefault(sql, {})["DuckDB " + root] = text(duckdb.sql(query).fetchall())
        found[sql]["pyarrow " + root] = text(row.values() for row in dataset.to_table(names, filter=eval(expression)).to_pylist())
json.dump(found, sys.stdout)
`

// wantOrders has DuckDB and pyarrow filter each dataset, and compares their rows with the server's.
func wantOrders(t *testing.T, db *testserver.DB, roots []string) {
	t.Helper()
	filters, err := json.Marshal(orderFilters)
	must(t, err)
	var found map[string]map[string][]string
	must(t, json.Unmarshal(testserver.Python(t, readOrders, append([]string{string(filters)}, roots...)...), &found))
	for filter := range orderFilters {
		want := serverRows(t, db, "SELECT id, host, rtrim(CAST(amount AS char(20))), CAST(due AS char(10)), note FROM orders WHERE "+filter)
		if len(want) == 0 || len(found[filter]) != 2*len(roots) {
			t.Fatalf("%s: %d rows on the server, and %d results", filter, len(want), len(found[filter]))
		}
		for reader, got := range found[filter] {
			if !slices.Equal(got, want) {
				t.Errorf("%s WHERE %s (-server +reader):\n%.1000s", reader, filter, cmp.Diff(want, got))
			}
		}
	}
}

func TestWholeJobsReadBackEqual(t *testing.T) {
	const query = "SELECT * FROM orders"
	jobs := map[string]struct {
		partitions int
		args       []string
	}{
		"nothing-to-tune": {1, []string{"--table", "orders"}},
		"automatic":       {3, []string{"--table", "orders", "--splits", "3", "--compression", "zstd", "--verify"}},
		"by-decimal":      {5, []string{"--table", "orders", "--split-by", "amount", "--splits", "5", "--compression", "gzip", "--fetch-size", "7"}},
		"by-day":          {6, []string{"--table", "orders", "--split-by", "due", "--every", "day", "--compression", "none"}},
		"by-bounds":       {2, []string{"--table", "orders", "--split-by", "due", "--bounds", "1969-12-30..1970-01-02", "--splits", "2"}},
		"by-value":        {5, []string{"--query", query, "--split-by", "host", "--distinct", "--partition-by", "host"}},
		"by-hash":         {3, []string{"--query", query + " WHERE :where;", "--split-by", "note", "--hash", "--splits", "3", "--coalesce", "1"}},
		"by-marks":        {4, []string{"--query", query + " WHERE ? <= id AND id <= ?", "--bounds", "-1000..999", "--splits", "4"}},
		"by-predicate":    {2, []string{"--table", "orders", "--predicate", "amount < 0", "--predicate", "amount >= 0 OR amount IS NULL", "--verify"}},
		"by-file": {2, []string{
			"--query", query + " WHERE id >= :first AND id < :next", "--params", fileWith(t, "\ufeffFirst;Next\r\n-1000;0\r\n0;1000\r\n"),
		}},
	}
	eachDatabase(t, func(t *testing.T, db *testserver.DB) {
		createOrders(t, db)
		roots := []string{runFromGo(t, db)}
		for _, name := range slices.Sorted(maps.Keys(jobs)) {
			root := filepath.Join(t.TempDir(), name)
			roots = append(roots, root)
			if got := runTo(t, db.URL, root, jobs[name].args...).report(); got.Rows != orderCount || got.Partitions != jobs[name].partitions || !got.Consistent {
				t.Errorf("%s: got %+v, want %d partitions", name, got, jobs[name].partitions)
			}
		}
		wantOrders(t, db, roots)
	})
}

func openSource(t *testing.T, url string) extract.Source {
	t.Helper()
	source, _, err := location.OpenSource(url, "")
	must(t, err)
	return source
}

func runFromGo(t *testing.T, db *testserver.DB) (root string) {
	t.Helper()
	root = newPath(t)
	job := extract.Job{
		Source: openSource(t, db.URL), Table: extract.Table{Name: "orders"}, Partitioner: partitioner.ByColumn{Column: "id", Splits: 4},
		Sink: &sink.Dataset{Store: sink.Local(root), PartitionBy: []string{"host"}},
	}
	summary, err := job.Run(t.Context())
	must(t, err)
	want := []string{"host=__HIVE_DEFAULT_PARTITION__", "host=a b", "host=db%2F1%3Dx", "host=o%27neil", "host=Ünï"}
	if summary.Rows != orderCount || summary.Files != 20 || !slices.Equal(summary.Directories, want) {
		t.Errorf("got %+v", summary)
	}
	return root
}

func TestMarksBesideJSONOperators(t *testing.T) {
	testserver.EachPostgres(t, func(t *testing.T, db *testserver.DB) {
		db.MustExec(t, "CREATE TABLE docs AS SELECT g AS id, jsonb_build_object('k' || g % 3, '?') AS j FROM generate_series(1, 20) g")
		for _, condition := range []string{"j ? 'k1'", "j ?? 'k1'", "j ?| array['k1', '?']", "j ?& array['k1'] /* ? */", "j @? '$.k1'"} {
			query := "SELECT id FROM docs WHERE id BETWEEN ? AND ? AND " + condition
			if got := command(t, nil, "count", "--from", db.URL, "--query", query, "--bounds", "1..10", "--splits", "2").output(); got != "4" {
				t.Errorf("%s: counted %s", query, got)
			}
		}
	})
}

func TestVerifyFindsGapsAndOverlaps(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db *testserver.DB) {
		createNumbers(t, db, 100)
		root := newPath(t)
		for want, second := range map[string]string{
			"leave a gap, with 2 of the rows":                   "id > 52",
			"overlap, in 1 of the rows":                         "id >= 50",
			"leave a gap, with 1 of the rows, and overlap in 1": "id >= 50 AND id < :last",
		} {
			args := []string{"--table", "numbers", "--predicate", "id <= 50", "--predicate", second, "--param", "last=100", "--verify", "--resume"}
			for range 2 { // a scheduler's second try must not publish what the first refused
				runTo(t, db.URL, root, args...).exits(1, want)
			}
		}
		for range 2 {
			runTo(t, db.URL, root, "--query", "SELECT * FROM numbers WHERE :where", "--predicate", "id < 50", "--predicate", "id > 50",
				"--verify", "--resume").exits(1, "99 rows and the server counts 100")
		}
		if files := filesUnder(t, root); len(files) > 0 {
			t.Errorf("%d files were written", len(files))
		}
	})
}

func TestLargeValuesReadBackEqual(t *testing.T) {
	db := testserver.Postgres(t)
	db.MustExec(t, `CREATE TABLE scans AS SELECT g AS id, CASE WHEN g % 7 > 0 THEN substr(noise, g, 300000 + g * 20011) END AS body,
			repeat(g || 'é', g % 3 * 20000 + 1) AS words
		FROM generate_series(1, 40) g, (SELECT string_agg(sha512(int4send(i)), '') AS noise FROM generate_series(1, 20000) i) n`)
	const digests = "SELECT string_agg(concat(md5(body), md5(words)), ' ' ORDER BY id) FROM "
	want := serverRows(t, db, digests+"scans")[0]
	for _, args := range [][]string{{"--splits", "1"}, {"--splits", "2", "--coalesce", "1"}, {"--file-size", "9MiB"}} {
		root := newPath(t)
		runTo(t, db.URL, root, append(args, "--table", "scans", "--parallel", "2")...).exits(0)
		if got := *testserver.DuckDB(t, digests+"'"+root+"/*.parquet'")[0][0]; got != want {
			t.Errorf("%q gave the digests %s, want %s", args, got, want)
		}
	}
}
