package postgres

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/partex-project/partex/extract"
	"github.com/partex-project/partex/internal/testserver"
)

const (
	hundredRows = "CREATE TABLE t AS SELECT g AS id FROM generate_series(1, 100) g"
	countRows   = "SELECT count(*) FROM t"
)

// readTogether makes several reads at once, and checks that each gives want.
func readTogether(t *testing.T, s *session, reads int, sql, want string) {
	t.Helper()
	var group sync.WaitGroup
	for range reads {
		group.Go(func() {
			if got, err := tryRead(t.Context(), s, sql); got != want || err != nil {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		})
	}
	group.Wait()
}

func TestJoinReadsTheSameRowsAndClock(t *testing.T) {
	t.Parallel()
	testserver.EachPostgres(t, func(t *testing.T, db *testserver.DB) {
		db.MustExec(t, hundredRows)
		s := begin(t, db.URL, whole(1, "t"))
		db.MustExec(t, "DELETE FROM t WHERE id > 10")
		options := whole(3, "t")
		options.Join = s.Info().Snapshot
		joined := begin(t, db.URL, options)
		readTogether(t, joined, 6, "SELECT count(*), now() FROM t", "100|"+read(t, s, "SELECT now()"))

		another := s.snapshot
		another.visible += "0"
		for _, snapshot := range []string{another.String(), "'; SELECT '"} {
			_, err := open(t, db.URL).Begin(t.Context(), extract.SessionOptions{Join: snapshot})
			fails(t, err, extract.ErrSnapshotLost)
		}
		check(t, s.Close())
		_, err := open(t, db.URL).Begin(t.Context(), options)
		fails(t, err, extract.ErrSnapshotLost)
	})
}

func TestNoSnapshotSeesThePresent(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, hundredRows)
	s := begin(t, db.URL, extract.SessionOptions{NoSnapshot: true, Tables: []string{"t"}, WholeTables: true})
	equal(t, "100", read(t, s, countRows))
	db.MustExec(t, "DELETE FROM t WHERE id > 10")
	equal(t, "10|1", read(t, s, "SELECT ("+countRows+"), count(*)"+ours))
	table, err := s.Table(t.Context(), "t")
	check(t, err)
	equal(t, "false  []", fmt.Sprint(s.Info().Consistent, " ", s.Info().Snapshot, " ", table.Blocks))
}

func TestDefaultsChangeNoResult(t *testing.T) {
	t.Parallel()
	testserver.EachPostgres(t, func(t *testing.T, db *testserver.DB) {
		settings := []string{"statement_timeout=300", "idle_in_transaction_session_timeout=300", "DateStyle=German",
			"IntervalStyle=sql_standard", "TimeZone=America/Lima", "extra_float_digits=-3", "bytea_output=escape",
			"client_encoding=LATIN1", "standard_conforming_strings=off", "default_transaction_isolation=serializable"}
		if db.Name == "postgres18" {
			settings = append(settings, "transaction_timeout=500")
		}
		options := strings.ReplaceAll("-c%20"+strings.Join(settings, "%20-c%20"), "=", "%3D")
		s := begin(t, db.URL+"&options="+options, extract.SessionOptions{})
		equal(t, `[2020-01-02,)|P1D|2020-01-02 00:00:00+00|(0.30000000000000004,0)|["\\x00"]|é|\|on|partex|`, read(t, s,
			`SELECT daterange('2020-01-02', NULL), interval '1 day', timestamptz '2020-01-02'::text, point(0.1::float8 + 0.2, 0),
			'{"\\x00"}'::bytea[], chr(233), '\', current_setting('transaction_read_only'), current_setting('application_name'), pg_sleep(0.7)`))
		check(t, s.Confirm(t.Context()))
	})
}

func TestLocationIsTheZoneOfTheSQL(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	berlin, err := time.LoadLocation("Europe/Berlin")
	check(t, err)
	for location, want := range map[*time.Location]string{
		berlin: "2024-06-30 22:00:00Z", time.FixedZone("CET", 5*3600+1800): "2024-06-30 18:30:00Z", time.FixedZone("", -3600): "2024-07-01 01:00:00Z",
	} {
		equal(t, want, read(t, begin(t, db.URL, extract.SessionOptions{Location: location}), "SELECT timestamptz '2024-07-01'"))
	}
}

func TestMessagesBetweenRowsChangeNoResult(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, `CREATE FUNCTION chatty(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
		RAISE INFO '%', repeat('x', 20000 * n); PERFORM set_config('application_name', 'name' || n, true); RETURN n; END $$`)
	equal(t, "1;2;3", read(t, begin(t, db.URL, extract.SessionOptions{}), "SELECT chatty(g) FROM generate_series(1, 3) g"))
}

func TestOnlyQueriesRun(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, hundredRows)
	s := begin(t, db.URL, whole(1, "t"))
	for sql, want := range map[string]string{
		"COMMIT": "not a query", "": "not a query", "COPY t TO STDOUT": "not a query", "SELECT 1\x00": "NUL",
		"DELETE FROM t RETURNING id": "read-only", "SELECT idd FROM t": `Perhaps you meant to reference the column "t.id"`,
	} {
		_, err := tryRead(t.Context(), s, sql)
		fails(t, err, nil, want)
	}
	equal(t, "100", read(t, s, countRows))
}

func TestAPoolIsRespectedAndLeftClean(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, hundredRows)
	for size, connections := range map[int]int{1: 1, 2: 1, 4: 3, 6: 4} {
		pool, err := pgxpool.New(t.Context(), fmt.Sprint(db.URL, "&timezone=Asia/Tokyo&pool_max_conns=", size))
		check(t, err)
		t.Cleanup(pool.Close)
		s := beginOn(t, FromPool(pool), whole(4, "t"))
		equal(t, connections, s.Info().Connections)
		readTogether(t, s, 8, "SELECT count(*) FROM t, pg_sleep(0.01)", "100")
		_, err = tryRead(t.Context(), s, "SELECT 1 / (id - 50) FROM t")
		fails(t, err, nil, "division by zero")
		if size > 1 {
			check(t, pool.Ping(t.Context()))
		}
		check(t, s.Confirm(t.Context()))
		check(t, s.Close())
		for _, c := range pool.AcquireAllIdle(t.Context()) {
			var state string
			check(t, c.QueryRow(t.Context(), `SELECT concat(current_setting('TimeZone'), current_setting('application_name'),
				' ', current_setting('transaction_read_only'))`).Scan(&state))
			equal(t, "Asia/Tokyo off", state)
			c.Release()
		}
	}
}

func TestAPoolInUseIsAnError(t *testing.T) {
	t.Parallel()
	pool, err := pgxpool.New(t.Context(), testserver.Postgres(t).URL+"&pool_max_conns=1")
	check(t, err)
	defer pool.Close()
	taken, err := pool.Acquire(t.Context())
	check(t, err)
	defer taken.Release()
	source := FromPool(pool)
	source.timing.connect = 50 * time.Millisecond
	_, err = source.Begin(t.Context(), extract.SessionOptions{})
	fails(t, err, extract.ErrTransient, "pool is in use")
}

func TestFromConnectClosesItsConnections(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	s := beginOn(t, FromConnect(func(ctx context.Context) (*pgx.Conn, error) { return pgx.Connect(ctx, db.URL) }), whole(2))
	readTogether(t, s, 4, "SELECT current_setting('application_name')", "partex")
	check(t, s.Close())
	await(t, db, "count(*) = 0"+ours)
}

func TestAConnectionLimitMeansFewerConnections(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, hundredRows)
	login := db.Login(t, "SELECT ON t")
	u, _ := parseURL(t, login)
	db.MustExec(t, "ALTER ROLE "+u.User.Username()+" CONNECTION LIMIT 1")
	s := begin(t, login, whole(4, "t"))
	readTogether(t, s, 8, countRows, "100")
	for range s.Read(t.Context(), query("SELECT generate_series(1, 1e9::int)"), extract.ReadOptions{}) {
		break
	}
	equal(t, "100", read(t, s, countRows))
	equal(t, true, strings.Contains(fmt.Sprint(s.Info().Notices), "too many connections"))
	_, err := open(t, login).Begin(t.Context(), whole(1, "t"))
	fails(t, err, extract.ErrTransient, "too many connections")
}

func TestPgBouncer(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.MustExec(t, hundredRows)
	bouncer := testserver.PgBouncer(t, db, 2)
	busy, err := bouncer.Begin()
	check(t, err)
	s := begin(t, bouncer.URL, whole(4, "t"))
	db.MustExec(t, "DELETE FROM t")
	readTogether(t, s, 8, countRows, "100") // on the one server connection that is left

	hurried := open(t, bouncer.URL)
	hurried.timing.connect = time.Second
	_, err = hurried.Begin(t.Context(), whole(1, "t"))
	fails(t, err, extract.ErrTransient, "PgBouncer")

	check(t, busy.Rollback())
	readTogether(t, s, 8, countRows, "100")
	check(t, s.Confirm(t.Context()))
	check(t, s.Close())
	var style string
	check(t, bouncer.QueryRow("SHOW IntervalStyle").Scan(&style))
	equal(t, "postgres", style)
}

// beginOnStandby returns a session on a standby that lets it hold up recovery for that delay.
func beginOnStandby(t *testing.T, delay string, connections int) (primary, standby *testserver.DB, s *session) {
	primary = testserver.PrivatePostgres(t)
	primary.MustExec(t, hundredRows)
	standby = testserver.Standby(t, primary, "max_standby_streaming_delay="+delay, "hot_standby_feedback=off")
	return primary, standby, begin(t, standby.URL, whole(connections, "t"))
}

func readConfirmed(t *testing.T, s *session, sql string) error {
	_, err := collect(s.Read(t.Context(), query(sql), extract.ReadOptions{Confirm: true}))
	return err
}

func TestAWorkerThatOutlivesARecoveryConflictIsFoundOut(t *testing.T) {
	t.Parallel()
	primary, standby, s := beginOnStandby(t, "-1", 1)
	check(t, readConfirmed(t, s, countRows))
	s.CloseIdle()
	primary.MustExec(t, "DELETE FROM t WHERE id % 2 = 0", "VACUUM t", "INSERT INTO t VALUES (0)")
	await(t, standby, "count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'RecoveryConflictSnapshot'")
	equal(t, "100", read(t, s, countRows))

	standby.MustExec(t, fmt.Sprintf("SELECT pg_terminate_backend(%d)", s.pool.holder.backend.PID))
	await(t, standby, "("+countRows+") = 51")
	fails(t, readConfirmed(t, s, countRows), extract.ErrSnapshotLost)
}

func TestAStandby(t *testing.T) {
	t.Parallel()
	primary, standby, s := beginOnStandby(t, "0", 2)
	primary.MustExec(t, "INSERT INTO t VALUES (0)")
	await(t, standby, "("+countRows+") = 101")
	readTogether(t, s, 4, countRows, "100")
	check(t, s.Confirm(t.Context()))
	s.pool.update(s.pool.awaitLogins) // a worker that joined during the conflict would outlive it

	primary.MustExec(t, "DELETE FROM t WHERE id % 2 = 0", "VACUUM t", "INSERT INTO t VALUES (0)")
	await(t, standby, "count(*) = 0"+ours)
	_, err := tryRead(t.Context(), s, countRows)
	fails(t, err, extract.ErrSnapshotLost, "hot_standby_feedback")
}

func TestCloseIdleLeavesOnlyTheHolder(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	s := begin(t, db.URL, extract.SessionOptions{})
	s.CloseIdle()
	s.pool.update(func() { equal(t, 0, s.pool.opening+s.pool.workers) })
	await(t, db, "count(*) = 1"+ours)
}
