// Package credential turns the config's references into passwords and keys.
package credential

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/rds/auth"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

// Keeper remembers what it has fetched, and so must not outlast a run. The
// zero value is ready, and safe for concurrent use.
type Keeper struct {
	mutex   sync.Mutex
	aws     *aws.Config
	fetched map[config.Secret]config.Secret
}

func (k *Keeper) config(ctx context.Context) (aws.Config, error) {
	if k.aws == nil {
		loaded, err := awsconf.Load(ctx)
		if err != nil {
			return loaded, err
		}
		k.aws, k.fetched = &loaded, map[config.Secret]config.Secret{}
	}
	return *k.aws, nil
}

// Fetch returns the value that a secret refers to, or the secret if it is one itself.
func (k *Keeper) Fetch(ctx context.Context, secret config.Secret) (config.Secret, error) {
	vault, name := secret.Reference()
	if vault == "" {
		return secret, nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if value, known := k.fetched[secret]; known {
		return value, nil
	}
	cfg, err := k.config(ctx)
	if err != nil {
		return config.Secret{}, err
	}
	text, err := read(ctx, cfg, vault, name)
	if err == nil && text == "" {
		err = errors.New("it holds no text; store the value as a string")
	}
	if err != nil {
		return config.Secret{}, fmt.Errorf("read %s:%s: %w", vault, name, err)
	}
	k.fetched[secret] = config.NewSecret(text)
	return k.fetched[secret], nil
}

// forget makes the next Fetch ask the vault again.
func (k *Keeper) forget(secret config.Secret) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.fetched, secret)
}

// Login returns the URL with a user and a password that can be sent to the server.
func (k *Keeper) Login(ctx context.Context, url config.URL) (config.URL, error) {
	vault, name := url.Password.Reference()
	if vault == config.IAM {
		return k.sign(ctx, url)
	}
	var err error
	if url.Password, err = k.Fetch(ctx, url.Password); err != nil || vault == "" {
		return url, err
	}
	text := []byte(url.Password.Reveal())
	if !strings.HasPrefix(strings.TrimSpace(url.Password.Reveal()), "{") || !json.Valid(text) {
		return url, nil
	}
	// Rotation between two users changes the name too. The other keys, whose types vary, are not read.
	var account struct{ Username, Password string }
	if json.Unmarshal(text, &account) != nil || account.Password == "" {
		return url, fmt.Errorf(`%s:%s is JSON with no string under "password"; store the password alone, or as RDS does`, vault, name)
	}
	url.User, url.Password = cmp.Or(account.Username, url.User), config.NewSecret(account.Password)
	return url, nil
}

// sign makes a token, which takes no request and is good for fifteen minutes.
func (k *Keeper) sign(ctx context.Context, url config.URL) (config.URL, error) {
	switch url.TLS {
	case config.TLSDisabled:
		return url, &config.Error{Cause: "an iam token is sent as it is, and the url has tls=disabled", Remedy: "remove that"}
	case config.TLSPreferred:
		url.TLS = config.TLSRequired
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	cfg, err := k.config(ctx)
	if err != nil {
		return url, err
	}
	token, err := auth.BuildAuthToken(ctx, url.Addr(), cmp.Or(regionOfHost(url.Host), cfg.Region), url.User, cfg.Credentials)
	if err != nil {
		return url, fmt.Errorf("sign an iam token: %w", awsconf.Explain(err, ""))
	}
	url.Password = config.NewSecret(token)
	return url, nil
}

// regionOfHost reads name.id.REGION.rds.amazonaws.com, and China's name.id.rds.REGION.amazonaws.com.cn.
func regionOfHost(host string) string {
	front, _, found := strings.Cut(host, ".amazonaws.com")
	labels := strings.Split(front, ".")
	switch n := len(labels); {
	case !found || n < 3:
		return ""
	case labels[n-1] == "rds":
		return labels[n-2]
	case labels[n-2] == "rds":
		return labels[n-1]
	}
	return ""
}

// Dial logs in. A refused password that is kept in a vault may have been rotated, and is fetched again.
func Dial[Conn any](
	ctx context.Context, k *Keeper, url config.URL, dial func(context.Context, config.URL) (Conn, error), refused func(error) bool,
) (conn Conn, refusal error) {
	var tried config.URL
	for range 2 {
		login, err := k.Login(ctx, url)
		if err != nil {
			return conn, err
		} else if login == tried {
			break
		}
		if conn, refusal = dial(ctx, login); !refused(refusal) {
			return conn, refusal
		}
		tried = login
		k.forget(url.Password)
	}
	return conn, explain(url, refusal)
}

// explain says where the password of a refused login came from.
func explain(url config.URL, refusal error) error {
	switch vault, name := url.Password.Reference(); vault {
	case "":
		return refusal
	case config.IAM:
		return fmt.Errorf("%w. With iam, the database needs IAM authentication on, the user AWSAuthenticationPlugin, and the role rds-db:connect", refusal)
	default:
		return fmt.Errorf("%w. The password is the present value of %s:%s", refusal, vault, name)
	}
}
