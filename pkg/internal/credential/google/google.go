// Package google logs in to Google Cloud. Unlike Google's own search for credentials, it never asks a metadata server.
package google

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/freshet-cdc/freshet/internal/config"
)

const (
	scope    = "https://www.googleapis.com/auth/cloud-platform"
	variable = "GOOGLE_APPLICATION_CREDENTIALS"
	// patience bounds a request for a token, which takes no context.
	patience = 30 * time.Second
)

// Client returns one that signs its requests and sends them through base, or by the default way if that is nil. The
// secret is the JSON of a credentials file. If it is empty, the file is the one that the environment names, or gcloud's.
func Client(ctx context.Context, secret config.Secret, base http.RoundTripper) (*http.Client, error) {
	body, from := []byte(secret.Reveal()), "the value of credentials"
	if len(body) == 0 {
		var err error
		if body, from, err = fromFile(); err != nil {
			return nil, err
		}
	}
	var file struct {
		Type google.CredentialsType `json:"type"`
	}
	// The parser's errors quote the text. Other types than these can fetch tokens from any address, or run a program.
	if json.Unmarshal(body, &file) != nil || file.Type != google.ServiceAccount && file.Type != google.AuthorizedUser {
		return nil, fmt.Errorf("%s is not the JSON of a service account's key or of a user's login; give the whole file that "+
			"`gcloud iam service-accounts keys create` writes", from)
	}
	// Tokens are renewed long after the call that connected.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Transport: base, Timeout: patience})
	credentials, err := google.CredentialsFromJSONWithType(ctx, body, file.Type, scope)
	if err != nil {
		return nil, fmt.Errorf("%s has a field of the wrong type; give the file as Google wrote it", from)
	}
	return &http.Client{Transport: &oauth2.Transport{Source: explained{credentials.TokenSource}, Base: base}}, nil
}

func fromFile() (body []byte, path string, err error) {
	if path = os.Getenv(variable); path != "" {
		if body, err = os.ReadFile(path); err != nil {
			// The variable may hold the key itself, by mistake.
			return nil, "", fmt.Errorf("the file that %s names cannot be read (%w); set it to a key file's path", variable, errors.Unwrap(err))
		}
		return body, path, nil
	}
	folder := os.Getenv("APPDATA")
	if runtime.GOOS != "windows" {
		folder = filepath.Join(os.Getenv("HOME"), ".config")
	}
	path = filepath.Join(folder, "gcloud", "application_default_credentials.json")
	if body, err = os.ReadFile(path); err != nil {
		return nil, "", errors.New("there are no Google credentials; give the target credentials, set " + variable + ", or run `gcloud auth application-default login`")
	}
	return body, path, nil
}

// explained adds the remedy to a refusal.
type explained struct{ oauth2.TokenSource }

func (e explained) Token() (*oauth2.Token, error) {
	token, err := e.TokenSource.Token()
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is && refusal.Response.StatusCode < http.StatusInternalServerError {
		return nil, fmt.Errorf("the credentials were refused by Google (%w); check that the key has not been deleted or disabled, and this machine's clock", err)
	}
	return token, err
}
