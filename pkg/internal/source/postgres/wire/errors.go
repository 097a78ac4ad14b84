package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

// The SQLSTATEs that callers tell apart.
const (
	BadPassword     = "28P01"
	BadBytes        = "22021"
	Unmappable      = "22P05"
	Forbidden       = "42501"
	NoColumn        = "42703"
	NoTable         = "42P01"
	NoSchema        = "3F000"
	NoObject        = "42704"
	NoFile          = "58P01"
	Duplicate       = "42710"
	InUse           = "55006"
	LockTimeout     = "55P03"
	LimitReached    = "53400"
	beyondProgram   = "54000"
	tooManyLogins   = "53300"
	noDatabase      = "3D000"
	refusedByRules  = "28000"
	endedByOperator = "57P"
)

// Code returns the SQLSTATE of an error that the server sent, or "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// TooLong reports whether the server failed on a text of over 1 GB. Older versions have no SQLSTATE for that.
func TooLong(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == beyondProgram || strings.HasPrefix(refusal.Message, "invalid memory alloc request size"))
}

func (c *Conn) explain(ctx context.Context, err error) error {
	if long, is := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); is {
		return limit.LargeMessage(long.ActualBodyLen)
	}
	switch code := Code(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == "", strings.HasPrefix(code, endedByOperator):
		return fmt.Errorf("the connection to %s broke (%w); nothing is lost, and the next run continues", c.url.Addr(), err)
	}
	return err
}

func explainLogin(ctx context.Context, at config.URL, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		remedy := "check that the server is ready, and that the role may log in"
		switch refusal.Code {
		case BadPassword:
			remedy = "check the user and password in the source's url or password"
		case refusedByRules:
			remedy = "check the user, tls= in the source's url, and the server's pg_hba.conf"
		case noDatabase:
			remedy = "check the database's name in the source's url"
		case Forbidden:
			return change.NewFault(at.Addr()+" refused the login: "+refusal.Error(), "", "GRANT CONNECT ON DATABASE "+Quote(at.Database)+" TO "+Quote(at.User))
		case tooManyLogins:
			remedy = "lower snapshot.parallel, or raise the server's limit on connections"
		}
		return fmt.Errorf("%s refused the login: %w; %s", at.Addr(), refusal, remedy)
	}
	// The driver lists its attempts, a line each.
	if attempts, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = attempts.Unwrap()
	}
	last := err.Error()[strings.LastIndexByte(err.Error(), '\n')+1:]
	if lower := strings.ToLower(last); strings.Contains(lower, "tls") || strings.Contains(lower, "channel binding") {
		return fmt.Errorf("cannot secure the connection to %s: %s; check tls= and ca= in the source's url", at.Addr(), last)
	}
	return fmt.Errorf("cannot reach PostgreSQL at %s: %s; check the host and port in the source's url, that the server runs, and any firewall", at.Addr(), last)
}
