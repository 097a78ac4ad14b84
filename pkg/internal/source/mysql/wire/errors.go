package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Code returns the number of an error that the server sent, or zero.
func Code(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Code
	}
	return 0
}

// Explain adds the remedy to an error of this connection.
func (c *Conn) Explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*mysql.MyError](err)
	_, oversized := errors.AsType[*OversizedError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case oversized, errors.Is(err, change.ErrOutOfTime):
		return err
	case !refused:
		return fmt.Errorf("the connection to %s broke (%w); nothing is lost, and the next run continues", c.url.Addr(), err)
	}
	switch refusal.Code {
	case mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR,
		mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return fmt.Errorf("%w; as an administrator run GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %q",
			refusal, c.url.User)
	}
	return refusal
}

func explainLogin(ctx context.Context, url config.URL, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		remedy := "check that the account may connect from this host"
		switch refusal.Code {
		case mysql.ER_ACCESS_DENIED_ERROR:
			remedy = "check the user and password in the source's url or password"
		case mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED:
			remedy = "lower snapshot.parallel, or raise the server's limit on connections"
		}
		return fmt.Errorf("%s refused the login: %w; %s", url.Addr(), refusal, remedy)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || strings.Contains(strings.ToLower(err.Error()), "tls") {
		return fmt.Errorf("cannot secure the connection to %s: %w; check tls= and ca= in the source's url", url.Addr(), err)
	}
	return fmt.Errorf("cannot reach MySQL at %s: %w; check the host and port in the source's url, that the server runs, and any firewall",
		url.Addr(), err)
}
