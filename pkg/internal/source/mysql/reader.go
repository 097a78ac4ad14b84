package mysql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

// The intake is called after this many rows, or bytes of rows.
const fillRows, fillBytes = 1024, 256 << 10

const lockedRows, readPatience = 200000, 2 * time.Hour

// Reader implements change.Reader. Each read is one SELECT.
type Reader struct {
	source   *Source
	server   *catalog.Server
	catalog  *catalog.Catalog
	charsets *charset.Set
	// at is nil in snapshot mode.
	at   *cursor
	conn *wire.Conn
	// id is the server's for conn.
	id string
}

// Reader implements change.Source.
func (s *Source) Reader(ctx context.Context, at change.Checkpoint) (change.Reader, error) {
	known, err := decodeStored(at.Catalog)
	if err != nil {
		return nil, err
	}
	r := &Reader{source: s, catalog: known.Catalog, charsets: s.charsets(ctx)}
	if len(at.Position.Cursor) > 0 {
		decoded, err := decodeCursor(at.Position)
		if err != nil {
			return nil, err
		}
		r.at = &decoded
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// dialRaw connects with results left in their columns' own character sets.
func (s *Source) dialRaw(ctx context.Context, url config.URL) (*wire.Conn, error) {
	conn, err := s.dial(ctx, url)
	if err != nil {
		return nil, err
	}
	conn.Patience = controlPatience
	if _, err := conn.Query(ctx, "SET character_set_results = NULL"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (r *Reader) url() config.URL {
	return *cmp.Or(r.source.config.Snapshot.URL, &r.source.config.URL)
}

// kill ends a SELECT that was given up. The server notices a dropped connection only when it has a row to send.
func (r *Reader) kill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if conn, err := r.source.dial(ctx, r.url()); err == nil {
		defer conn.Close()
		_, _ = conn.Query(ctx, "KILL QUERY "+r.id) // It may have ended.
	}
}

func (r *Reader) connect(ctx context.Context) (err error) {
	if r.conn != nil {
		return nil
	}
	if r.conn, err = r.source.dialRaw(ctx, r.url()); err != nil {
		return err
	}
	ids, err := r.conn.Query(ctx, "SELECT CONNECTION_ID()")
	if err != nil {
		r.Close()
		return err
	}
	if r.id = ids[0][0]; r.url().Addr() != r.source.config.URL.Addr() {
		if r.server, err = catalog.ReadServer(ctx, r.conn); err == nil && r.at != nil {
			err = awaitReplica(ctx, r.conn, r.server, r.at)
		}
	} else if r.server, err = r.source.describe(ctx); err == nil && r.at != nil {
		err = r.source.awaitVisible(ctx, r.server, r.at, time.Time{})
	}
	if err != nil {
		r.Close()
	}
	return err
}

// Close implements change.Reader.
func (r *Reader) Close() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

// refusal is the server's error, with what it means for the caller.
type refusal struct{ cause, meaning error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.cause, r.meaning} }

// interpret tells a table that has changed, and a query that is at fault, from passing trouble.
func interpret(err error) error {
	switch wire.Code(err) {
	case mysql.ER_BAD_FIELD_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_KEY_DOES_NOT_EXITS, mysql.ER_TABLE_DEF_CHANGED,
		mysql.ER_CANT_AGGREGATE_2COLLATIONS, mysql.ER_NEED_REPREPARE:
		return refusal{err, change.ErrMoved}
	case 0, mysql.ER_QUERY_INTERRUPTED, mysql.ER_SERVER_SHUTDOWN, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_OUT_OF_RESOURCES,
		mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED, mysql.ER_ACCESS_DENIED_ERROR:
		return err
	}
	return refusal{err, change.ErrRefused}
}

// each runs a SELECT, and visits its rows until visit returns false.
func (r *Reader) each(ctx context.Context, query string, d *row.Selected, visit func(packet []byte) (bool, error)) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	// A selective condition can go a long way between two rows.
	r.conn.Patience = readPatience
	enough := errors.New("enough")
	err := r.conn.Select(ctx, query, d.Begin, func(packet []byte) error {
		more, err := visit(packet)
		if err == nil && !more {
			return enough
		}
		return err
	})
	if err != nil {
		// Dropping the connection is the only way to end a result early.
		if r.Close(); ctx.Err() != nil {
			r.kill(ctx)
		}
	}
	if errors.Is(err, enough) {
		return nil
	}
	return interpret(err)
}

// Read implements change.Reader.
func (r *Reader) Read(ctx context.Context, span change.Range, stamp change.Stamp, into change.Intake) (change.Chunk, error) {
	table, err := definition(r.catalog, span.Name)
	if err != nil {
		return change.Chunk{}, err
	}
	order := orderOf(span.Name, table)
	d, err := row.NewSelected(r.server, table.Columns, into.Key(), r.charsets)
	if err != nil {
		return change.Chunk{}, err
	}
	list := d.List()
	if !table.Transactional {
		// Such an engine locks the table for the SELECT: keep it short, and not at the pace of the reader.
		list, span.Limit = "SQL_BUFFER_RESULT "+list, min(span.Limit, lockedRows)
	}
	query := order.query(list, span.Where, span.After, span.Through)
	resumable := len(order.columns) > 0
	if resumable && span.Limit > 0 {
		query += fmt.Sprintf(" LIMIT %d", span.Limit)
	}
	var chunk change.Chunk
	var count int64
	rows, unfilled := into.Rows(), 0
	err = r.each(ctx, query, d, func(packet []byte) (bool, error) {
		if err := d.Add(rows.Columns, packet); err != nil {
			return false, err
		}
		rows.End(change.Read, stamp)
		count, unfilled = count+1, unfilled+len(packet)
		if resumable && count == span.Limit {
			chunk.Next = encodeBound(d.Key(rows.Columns))
		} else if count%fillRows == 0 || unfilled >= fillBytes {
			if late := !span.Cutoff.IsZero() && time.Now().After(span.Cutoff); late && !resumable {
				return false, change.ErrOutOfTime
			} else if late {
				chunk.Next = encodeBound(d.Key(rows.Columns))
				return false, nil
			}
			err := into.Filled()
			rows, unfilled = into.Rows(), 0
			return true, err
		}
		return true, nil
	})
	if err == nil && chunk.Next != "" && chunk.Next == span.After {
		err = &change.TableError{Cause: "the server finds a key greater than itself, so the snapshot would never end; exclude the table, or change its key"}
	}
	if err == nil {
		err = into.Filled()
	}
	if err == nil {
		chunk.Head, err = r.head(ctx)
	}
	return chunk, err
}

// head is the captured server's, since a chunk is admitted by its log.
func (r *Reader) head(ctx context.Context) (json.RawMessage, error) {
	if r.at == nil {
		return nil, nil
	}
	server, err := r.source.describe(ctx)
	if err != nil {
		return nil, err
	}
	h, err := r.source.head(ctx, server)
	if err != nil {
		return nil, err
	}
	return json.Marshal(h)
}
