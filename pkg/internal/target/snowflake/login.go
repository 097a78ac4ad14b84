package snowflake

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/freshet-cdc/freshet/internal/config"
)

// newLogin returns what every session logs in with.
func newLogin(o *config.SnowflakeOptions, secret config.Secret, patience time.Duration) (gosnowflake.Config, error) {
	key, err := parseKey(secret.Reveal())
	if err != nil {
		return gosnowflake.Config{}, err
	}
	login := gosnowflake.Config{
		Account: o.Account, User: o.User, Authenticator: gosnowflake.AuthTypeJwt, PrivateKey: key, Application: "Freshet",
		Database: typed(o.Database), Schema: typed(o.Schema), Role: typed(o.Role), Warehouse: typed(o.Warehouse),
		// The driver takes zero for its default. Retries are the warehouse package's, which first looks at what has landed.
		MaxRetryCount: -1,
		// An account or a user may have other defaults.
		Params: map[string]*string{
			"abort_detached_query":            new("false"),
			"autocommit":                      new("true"),
			"binary_input_format":             new("HEX"),
			"client_telemetry_enabled":        new("false"),
			"date_input_format":               new("AUTO"),
			"error_on_nondeterministic_merge": new("true"),
			"lock_timeout":                    new(strconv.Itoa(int(patience.Seconds()))),
			"query_tag":                       new("freshet"),
			"quoted_identifiers_ignore_case":  new("false"),
			"timestamp_input_format":          new("AUTO"),
			"timezone":                        new("UTC"),
		},
	}
	if o.Endpoint != "" {
		u, err := url.Parse(o.Endpoint)
		if err != nil {
			return login, fmt.Errorf("the target's endpoint: %w", err)
		}
		login.Protocol, login.Host = u.Scheme, strings.TrimSuffix(u.Host, ":"+u.Port())
		login.Port, _ = strconv.Atoi(u.Port()) // Zero stands for 443.
	}
	return login, hush()
}

// typed returns a name as a person would type it, which is how a login takes it.
func typed(name string) string {
	if name == "" || plain(name) && name == strings.ToUpper(name) {
		return name
	}
	return quote(name)
}

// parseKey also takes a key whose line breaks or whose armour were lost on the way into a vault.
func parseKey(text string) (*rsa.PrivateKey, error) {
	if strings.Contains(text, "ENCRYPTED") {
		return nil, errors.New("private_key is encrypted; keep it in a vault as openssl pkcs8 -topk8 -nocrypt writes it")
	}
	der, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(`-----[A-Z ]+-----|\\n|\s`).ReplaceAllString(text, ""))
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(der)
	if key, isRSA := parsed.(*rsa.PrivateKey); isRSA {
		return key, nil
	}
	return nil, errors.New("private_key is no RSA private key; give the text of the key's PEM file, not its path")
}

// hush keeps the driver from probing cloud metadata addresses, from unpacking and running its native library,
// and from logging. The driver has only process-wide switches for these, which it reads at its first connection.
func hush() error {
	silent := gosnowflake.CreateDefaultLogger()
	silent.SetOutput(io.Discard)
	return errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		silent.SetLogLevel("off"),
		// A logger of another type is not replaced on the word of an sf_client_config.json.
		gosnowflake.SetLogger(struct{ gosnowflake.SFLogger }{silent}))
}
