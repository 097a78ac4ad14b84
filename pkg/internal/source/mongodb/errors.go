package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/auth"
	drivertopology "go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// The server's error codes.
const (
	codeBadValue           = 2
	codeFailedToParse      = 9
	codeUnauthorized       = 13
	codeNamespaceNotFound  = 26
	codeCappedPositionLost = 136
	codeNotOnView          = 166
	codeQueryPlanKilled    = 175
	codeInvalidToken       = 260
	codeStreamFatal        = 280
	codeHistoryLost        = 286
	codeNoPlans            = 291
	codeFirstBadKey        = 50790
	codeLastBadKey         = 50860
	codeTooLarge           = 10334
)

// serverError is a refusal. It leaves out the server's message, which may quote a document or its key.
type serverError struct {
	code int32
	text string
	// role, if set, is the one that the user lacks in order to do something.
	role, doing string
}

func (e *serverError) Error() string { return e.text }

// Is says which refusals of a read would come again, and which mean that the collection has changed.
func (e *serverError) Is(target error) bool {
	switch e.code {
	case codeUnauthorized, codeBadValue, codeFailedToParse, codeNoPlans:
		return target == change.ErrRefused
	case codeNamespaceNotFound, codeQueryPlanKilled:
		return target == change.ErrMoved
	}
	return false
}

func codeOf(err error) int32 {
	if explained, ok := errors.AsType[*serverError](err); ok {
		return explained.code
	}
	refusal, _ := errors.AsType[mongo.CommandError](err)
	return refusal.Code
}

type loginError struct{ text string }

func (e *loginError) Error() string { return e.text }

func refusedLogin(err error) bool {
	_, refused := errors.AsType[*loginError](err)
	return refused
}

// explain says what could not be done and why. The role is the one that allows it.
func (s *server) explain(err error, doing, role string) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if _, ok := errors.AsType[*auth.Error](err); ok {
		return &loginError{fmt.Sprintf("%s refused the login; check the user and the password, and that authSource in the url names"+
			" the database where the user was created, usually admin", s.url)}
	}
	if unreachable, ok := errors.AsType[drivertopology.ServerSelectionError](err); ok {
		return s.unreachable(unreachable)
	}
	refusal, ok := errors.AsType[mongo.CommandError](err)
	if !ok || refusal.Code == 0 {
		return fmt.Errorf("%s: %w", doing, err)
	}
	text := fmt.Sprintf("%s: the server answers %s (code %d)", doing, cmp.Or(refusal.Name, "with an error"), refusal.Code)
	switch {
	case refusal.Code == codeUnauthorized && s.url.User == "":
		text += "; put a user and a password in the source's url"
	case refusal.Code == codeUnauthorized && role != "":
		text += fmt.Sprintf("; run db.grantRolesToUser(%q, [%s]) in the user's database", s.url.User, role)
		return &serverError{code: refusal.Code, text: text, role: role, doing: doing}
	case strings.Contains(refusal.Message, "modifyChangeStreams"):
		text += `; turn change streams on with db.adminCommand({modifyChangeStreams: 1, database: "", collection: "", enable: true})`
	default:
		text += "; its log has the details"
	}
	return &serverError{code: refusal.Code, text: text}
}

func (s *server) unreachable(failure drivertopology.ServerSelectionError) error {
	for _, member := range failure.Desc.Servers {
		if member.LastError == nil {
			continue
		}
		remedy := "check the url, tls=, and that this machine can reach each member by the name that the replica set has for it"
		if text := member.LastError.Error(); strings.Contains(text, "tls:") || strings.Contains(text, "x509:") {
			remedy = "check tls= and ca= in the source's url"
		}
		return fmt.Errorf("cannot reach %s: %w; %s", member.Addr, member.LastError, remedy)
	}
	return fmt.Errorf("%s has no primary, or no member that the url allows; check replicaSet and readPreference in the url, and rs.status()", s.url)
}

func (s *server) partOfCluster(set string) error {
	return &config.Error{
		Cause: fmt.Sprintf("%s leads to replica set %s, which is one part of a sharded cluster:"+
			" it lacks the other shards' documents, and its change stream hides the chunks that move", s.url, set),
		Remedy: "connect to the cluster's mongos instead",
	}
}

func readRole(database string) string { return fmt.Sprintf(`{role: "read", db: %q}`, database) }

const readAnyRole = `{role: "readAnyDatabase", db: "admin"}`
