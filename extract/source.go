package extract

import (
	"context"
	"errors"
	"time"
)

// Source is a database. It connects only when a session begins.
type Source interface {
	Begin(ctx context.Context, options SessionOptions) (Session, error)
}

// SessionOptions says what a session will read, and how.
type SessionOptions struct {
	// Connections is the most reads that will run at once. Zero means one.
	Connections int
	// Tables names the tables to be read, as [Catalog.Table] takes them. They are locked against changes to
	// their definition before the snapshot is taken.
	Tables []string
	// WholeTables is true when the job reads Tables and nothing else. Then rows hidden by row-level security are
	// an error, unless AllowRowSecurity is set. When it is false, Tables is the user's word for what a free query
	// reads, and may be empty.
	WholeTables      bool
	AllowRowSecurity bool
	// Queries, if set, returns the free queries that are known before planning, so that what they read can be
	// locked before the snapshot is taken. They may be wrong SQL, which Describe reports later.
	Queries func(Dialect) []Query
	// NoSnapshot lets each connection read from its own point in time.
	NoSnapshot bool
	// Join is the [SessionInfo.Snapshot] of an open session, perhaps in another process, to read in place of a new
	// snapshot. If that session is gone, the error is [ErrSnapshotLost].
	Join string
	// Location is the zone in which the SQL is evaluated. Nil means UTC. Stored instants do not depend on it.
	Location *time.Location
}

// Session reads one snapshot of a source. It is safe for concurrent use: calls beyond its connections wait for one.
// A session may also be a [Catalog], an [Explainer] and a [Guard].
type Session interface {
	Info() SessionInfo
	// Describe returns a query's columns from the server's metadata, without running it where that can be done.
	Describe(ctx context.Context, query Query) (Schema, error)
	// Read streams a query's rows, and owns one connection while it is iterated. Cancelling ctx or leaving the
	// loop early also stops the query on the server. A stream that ends before its last row yields an error.
	Read(ctx context.Context, query Query, options ReadOptions) Batches
	// Close releases every connection, and returns promptly even if the server is silent. No read may be running.
	Close() error
}

// SessionInfo describes an open session.
type SessionInfo struct {
	Dialect Dialect
	// Origin names the server and database, without any secret.
	Origin string
	// Connections is how many reads can run at once: at least one, and no more than were asked for.
	Connections int
	// Consistent is true when all reads see the same point in time.
	Consistent bool
	// SameInstant is true when now() and its kin, written in a query, give one value in all reads.
	SameInstant bool
	// Snapshot is what [SessionOptions.Join] takes. It is empty where a snapshot cannot be shared.
	Snapshot string
	// Notices tell the user of choices that the session made, such as why it has one connection.
	Notices []string
}

// Catalog is a [Session] that knows the database's tables.
type Catalog interface {
	// Table finds a table or view by the name that a user typed; [Dialect.SplitName] has the syntax. A part that is
	// not quoted matches as written or, failing that, as the server would fold it.
	Table(ctx context.Context, name string) (TableInfo, error)
	// Tables lists the tables that hold users' data, with Schema, Name and the estimates set. It leaves out views,
	// system tables, and the partitions of a partitioned table.
	Tables(ctx context.Context) ([]TableInfo, error)
}

// TableInfo describes a table or view.
type TableInfo struct {
	// Schema and Name are spelled as the server stores them. Schema is empty where the server has none.
	Schema, Name string
	// Rows and Bytes are estimates from statistics, or zero when there are none.
	Rows, Bytes int64
	// Key is the columns of the primary key, in the key's order.
	Key []string
	// Invisible is the stored columns that SELECT * leaves out.
	Invisible []string
	// RowID is the name of an integer pseudo-column by which ranges of rows can be read quickly, if there is one.
	RowID string
	// Blocks is the size in disk blocks of the table, or of each table that it is made of. It is set only if the
	// session can read ranges of blocks quickly, by ctid, and exactly once.
	Blocks []int64
	// Relatives is the tables that this one inherits from, and those that inherit from it and are not its partitions.
	Relatives []Relative
}

// Relative is a table that shares rows with another, so that a column which is excluded from one is from both.
type Relative struct {
	Schema, Name string
	Columns      []string
}

// Explainer is a [Session] that can ask the server's planner about a query, without running it.
type Explainer interface {
	Explain(ctx context.Context, query Query) (Estimate, error)
}

// Estimate is what a server's planner says of a query.
type Estimate struct {
	// Rows is the expected size of the result, or negative if the server cannot say.
	Rows int64
	// FullScan is true when the query reads a whole table to find its rows.
	FullScan bool
	// Unrepeatable, unless empty, names what could make two evaluations in this session differ and need not show
	// in the query's text: a LIMIT or a random value inside a view, a volatile function.
	Unrepeatable string
}

// Guard is a [Session] whose snapshot does not cover changes to the definition of a table, such as TRUNCATE.
// Both methods return [ErrSnapshotLost] if such a change got through.
type Guard interface {
	// Hold protects what the queries read until the session closes. It is called once they are all known, with
	// one query for each distinct SQL text, unless the session began with WholeTables.
	Hold(ctx context.Context, queries []Query) error
	// Confirm is called after the last read, before the rows are committed.
	Confirm(ctx context.Context) error
}

// IdleCloser is a [Session] that can give up its connections while other processes read its snapshot.
type IdleCloser interface {
	// CloseIdle closes the idle connections, except one that holds the snapshot. Later reads open new ones.
	CloseIdle()
}

var (
	// ErrTransient is wrapped by a failure after which the same session may succeed, still inside its snapshot: a
	// lost connection, or a server that has none to spare.
	ErrTransient = errors.New("transient failure")
	// ErrSnapshotLost is wrapped by a failure after which the session cannot go on, but a new one may succeed.
	ErrSnapshotLost = errors.New("the snapshot is lost")
)
