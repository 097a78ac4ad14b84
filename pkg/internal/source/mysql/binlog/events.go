package binlog

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

// group is a transaction while it is being read.
type group struct {
	Transaction
	// opened means that its GTID event was seen, and begun that it needs a COMMIT.
	opened, begun bool
	steps, size   int
	savepoints    map[string]int
}

// take adds an event to the group, and reports whether it ends it.
func (r *Reader) take(e *event) (bool, error) {
	if action, changes := actionOf(e.kind); changes {
		return false, r.rows(e, action)
	}
	g := &r.group
	switch e.kind {
	case replication.TABLE_MAP_EVENT:
		return false, r.tableMap(e.body)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return r.query(e)
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return false, r.open(e)
	case replication.XID_EVENT:
		g.Ending = Commit
		return true, nil
	case replication.XA_PREPARE_LOG_EVENT:
		if g.Ending = Prepare; len(e.body) > 0 && e.body[0] != 0 {
			g.Ending = Commit // XA COMMIT ... ONE PHASE
		}
		return true, nil
	case replication.INCIDENT_EVENT:
		g.Ending, g.Gap = Commit, "the server logged an incident, which means that it failed to log some changes"
		return !g.begun, nil
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		return true, r.previous(e)
	case replication.STOP_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT:
		return !g.opened && !g.begun, nil
	case replication.ROWS_QUERY_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.IGNORABLE_EVENT,
		replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT:
		return false, nil // Remarks, which change no row.
	case replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT:
		return false, nil // Inputs of a statement, which is judged when it comes.
	}
	return false, r.stream.broken(fmt.Sprintf("an event is of type %d, which this version does not know", e.kind))
}

// actionOf reports false for an event that is not a row event.
func actionOf(kind replication.EventType) (Action, bool) {
	switch kind {
	case replication.WRITE_ROWS_EVENTv2, replication.WRITE_ROWS_EVENTv1, replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:
		return Insert, true
	case replication.UPDATE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv1, replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1:
		return Update, true
	case replication.DELETE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv1, replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		return Delete, true
	case replication.PARTIAL_UPDATE_ROWS_EVENT:
		return PartialUpdate, true
	}
	return 0, false
}

func (r *Reader) open(e *event) error {
	g := &r.group
	if g.opened || g.begun {
		return r.stream.broken("a transaction begins inside another")
	}
	g.opened = true
	var err error
	if g.GTID, err = guarded(func() (GTID, error) { return g.decodeGTID(e) }); err != nil {
		return r.stream.broken("a GTID event is " + err.Error())
	}
	return nil
}

func (g *group) decodeGTID(e *event) (GTID, error) {
	if e.kind == replication.MARIADB_GTID_EVENT {
		var maria replication.MariadbGTIDEvent
		err := maria.Decode(e.body)
		maria.GTID.ServerID, g.begun = e.server, !maria.IsStandalone()
		return GTID{maria: maria.GTID}, err
	}
	var tagged replication.GtidTaggedLogEvent
	var err error
	if e.kind == replication.GTID_TAGGED_LOG_EVENT {
		err = tagged.Decode(e.body)
	} else {
		err = tagged.GTIDEvent.Decode(e.body)
	}
	// The original time is the same on every replica. Old servers give neither.
	if g.Time = int64(tagged.OriginalCommitTimestamp); g.Time == 0 {
		g.Time = int64(tagged.ImmediateCommitTimestamp)
	}
	return GTID{source: uuid.UUID(tagged.SID), tag: tagged.Tag, number: tagged.GNO}, err
}

func (r *Reader) previous(e *event) error {
	previous, err := guarded(func() (GTIDs, error) {
		var set GTIDs
		if e.kind == replication.MARIADB_GTID_LIST_EVENT {
			if claimsTooManyGTIDs(e.body) {
				return set, errClaim
			}
			var list replication.MariadbGTIDListEvent
			err := list.Decode(e.body)
			for _, gtid := range list.GTIDs {
				set.raise(gtid)
			}
			return set, err
		}
		var list replication.PreviousGTIDsEvent
		if err := list.Decode(e.body); err != nil {
			return set, err
		}
		return ParseGTIDs(list.GTIDSets)
	})
	if err != nil {
		return r.stream.broken("the list of earlier GTIDs is " + err.Error())
	}
	r.group.Previous = &previous
	return nil
}

// A row event and a table map both begin with the table's id and two bytes of flags.
const idSize, postHeaderSize = 6, 8

func (r *Reader) tableMap(body []byte) error {
	if r.wants == nil {
		return nil
	}
	if len(body) < postHeaderSize {
		return r.stream.broken("a table map is cut short")
	}
	table := r.described[string(body[postHeaderSize:])]
	if table == nil {
		parsed, err := r.stream.parseTableMap(body)
		if err != nil {
			return r.stream.broken("a table map is " + err.Error())
		}
		const mostDescribed = 20000
		if len(r.described) > mostDescribed {
			clear(r.described)
		}
		table = &TableMap{TableMapEvent: parsed, wanted: r.wants(string(parsed.Schema), string(parsed.Table))}
		r.described[string(body[postHeaderSize:])] = table
	}
	r.tables[mysql.FixedLengthInt(body[:idSize])] = table
	return nil
}

// parseTableMap wraps a body as the whole event that the library's parser asks for.
func (s *stream) parseTableMap(body []byte) (*replication.TableMapEvent, error) {
	raw := append(make([]byte, headerSize), body...)
	if s.checksum {
		raw = append(raw, make([]byte, sumSize)...)
	}
	raw[4] = byte(replication.TABLE_MAP_EVENT)
	binary.LittleEndian.PutUint32(raw[9:], uint32(len(raw)))
	return guarded(func() (*replication.TableMapEvent, error) {
		if claimsTooManyLabels(body) {
			return nil, errClaim
		}
		parsed, err := s.parser.Parse(raw)
		if err != nil {
			return nil, err
		}
		return parsed.Event.(*replication.TableMapEvent), nil
	})
}

func (r *Reader) rows(e *event, action Action) error {
	if !r.group.begun {
		return r.stream.broken("rows stand outside a transaction")
	}
	if r.wants == nil {
		return nil
	}
	if len(e.body) < postHeaderSize+2 {
		return r.stream.broken("a row event is cut short")
	}
	id, data := mysql.FixedLengthInt(e.body[:idSize]), e.body[postHeaderSize:]
	table := r.tables[id]
	switch {
	case table == nil:
		return r.stream.broken("a row event has no table map")
	case !table.wanted:
		return nil
	case e.oversized > 0:
		return r.add(Step{Rows: Rows{Table: table, Action: action, Oversized: e.oversized}})
	case e.kind >= replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:
		rows, err := guarded(func() (Rows, error) { return inflateRows(data, Rows{Table: table, Action: action}) })
		if err != nil {
			return r.stream.broken("a compressed row event is " + err.Error())
		}
		return r.add(Step{Rows: rows})
	case e.kind >= replication.WRITE_ROWS_EVENTv2:
		extra := int(binary.LittleEndian.Uint16(data))
		if extra < 2 || extra > len(data) {
			return r.stream.broken("a row event's header has the wrong size")
		}
		data = data[extra:]
	}
	return r.add(Step{Rows: Rows{Table: table, Action: action, Data: data}})
}

// inflateRows inflates the images, which follow the uncompressed lists of columns.
func inflateRows(data []byte, rows Rows) (Rows, error) {
	columns, _, plain := mysql.LengthEncodedInt(data)
	if plain += int(columns+7) / 8; rows.Action == Update {
		plain += int(columns+7) / 8
	}
	if size := inflatedSize(data[plain:]); size > limit.Message() {
		rows.Oversized = size
		return rows, nil
	}
	images, err := inflate(data[plain:])
	rows.Data = slices.Concat(data[:plain], images)
	return rows, err
}
