package clickhouse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// The codes of ClickHouse's errors.
const (
	codeTableExists     = 57
	codeUnknownTable    = 60
	codeUnknownDatabase = 81
	codeUnknownSetting  = 115
	codeTimeout         = 159
	codeUnknownUser     = 192
	codeWrongPassword   = 193
	codeNoPassword      = 194
	codeTooManyQueries  = 202
	codeSocketTimeout   = 209
	codeNetwork         = 210
	codeSameQueryID     = 216
	codeMemory          = 241
	codeReadOnly        = 242
	codeTooManyParts    = 252
	codeUnknownOutcome  = 319
	codeThrown          = 395
	codeAccessDenied    = 497
	codeLoginFailed     = 516
	codeKeeper          = 999
)

// patience is how long a statement waits for an earlier one on its table.
const patience = time.Minute

// errUnreachable means that a host gave no answer of ClickHouse's.
var errUnreachable = errors.New("no answer from ClickHouse")

// refusal is an error that ClickHouse gave.
type refusal struct {
	code    int
	message string
}

func (r *refusal) Error() string {
	// It can repeat the whole statement.
	text := fmt.Sprintf("ClickHouse said: %.500s", strings.Join(strings.Fields(r.message), " "))
	switch r.code {
	case codeUnknownUser, codeWrongPassword, codeNoPassword, codeLoginFailed:
		return "ClickHouse refused the login; check the target's username and password"
	case codeUnknownSetting:
		return text + "; correct the target's settings"
	case codeAccessDenied:
		return text + "; grant that to the target's user"
	}
	return text
}

// Is makes warehouse.ErrMoved of a fence that held, and of a table that has come or gone.
func (r *refusal) Is(other error) bool {
	fenced := r.code == codeThrown && strings.Contains(r.message, "Exception: "+overtaken)
	return other == warehouse.ErrMoved && (fenced || r.code == codeUnknownTable || r.code == codeTableExists)
}

func codeOf(err error) int {
	if r, refused := errors.AsType[*refusal](err); refused {
		return r.code
	}
	return 0
}

// server is one host's HTTP interface.
type server struct {
	dialect *Dialect
	address string
}

// post sends a statement, and any rows that follow it.
func (s server) post(ctx context.Context, body io.Reader, settings url.Values) ([]byte, error) {
	o := s.dialect.options
	all := url.Values{"wait_end_of_query": {"1"}}
	for name, value := range o.Settings {
		all.Set(name, value)
	}
	for name, value := range settings {
		all[name] = value
	}
	where := url.URL{Scheme: "http", Host: s.address, Path: "/", RawQuery: all.Encode()}
	if o.TLS {
		where.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, where.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-ClickHouse-User", o.Username)
	request.Header.Set("X-ClickHouse-Key", s.dialect.password.Reveal())
	// A transport follows no redirect, which would hand the password on.
	reply, err := s.dialect.transport.RoundTrip(request)
	if err != nil {
		return nil, s.unreachable(err)
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, s.unreachable(err)
	}
	// The status is 200 for a failure too, if the body stalled or a header with the progress had been sent.
	if late := reply.Header.Get("X-ClickHouse-Exception-Code"); reply.StatusCode == http.StatusOK && late == "" {
		return answer, nil
	} else if late != "" && !bytes.Contains(answer, []byte("Code: "+late)) {
		answer = []byte("Code: " + late)
	}
	found := regexp.MustCompile(`Code: (\d+)`).FindSubmatch(answer)
	if found == nil {
		return nil, s.unreachable(fmt.Errorf("%s: %.200q", reply.Status, answer))
	}
	code, _ := strconv.Atoi(string(found[1]))
	if code == codeReadOnly {
		s.dialect.distrust(s.address)
	}
	return nil, &refusal{code, string(answer)}
}

func (s server) unreachable(cause error) error {
	s.dialect.distrust(s.address)
	return fmt.Errorf("%w at %s: %w", errUnreachable, s.address, cause)
}

// write makes a change, once no other with its query_id is running.
func (s server) write(ctx context.Context, body []byte, settings url.Values) error {
	for waited, pause := time.Duration(0), 5*time.Millisecond; ; waited, pause = waited+pause, min(2*pause, time.Second) {
		_, err := s.post(ctx, bytes.NewReader(body), settings)
		if codeOf(err) != codeSameQueryID {
			return err
		} else if waited > patience {
			return target.ErrNotYet
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
}

// roomFor lifts the limits that a statement with many keys would pass.
func roomFor(sql string, settings url.Values) url.Values {
	if len(sql) > 50_000 {
		for _, limit := range []string{"max_query_size", "max_ast_elements", "max_expanded_ast_elements"} {
			settings.Set(limit, strconv.Itoa(4*len(sql)+1<<20))
		}
	}
	return settings
}

// query returns a SELECT's rows. It sends nothing that the oldest servers lack, so that they can be told apart.
func query[Row any](ctx context.Context, s server, sql string) (rows []Row, _ error) {
	answer, err := s.post(ctx, strings.NewReader(sql), roomFor(sql, url.Values{"default_format": {"JSONEachRow"}, "output_format_json_quote_64bit_integers": {"0"}}))
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(answer)); decoder.More(); {
		var row Row
		if err := decoder.Decode(&row); err != nil {
			return nil, s.unreachable(fmt.Errorf("%.200q: %w", answer, err))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
