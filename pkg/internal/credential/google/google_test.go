package google_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential/google"
)

// recorder sends nothing.
type recorder struct{ hosts []string }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.hosts = append(r.hosts, request.URL.Host)
	return nil, errors.New("not sent")
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	const secret = "s3cr3t"
	login := func(host string) string {
		return `{"type": "authorized_user", "refresh_token": "` + secret + `", "token_uri": "http://` + host + `/token"}`
	}
	file := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(file, []byte(login("127.0.0.1:2")), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", t.TempDir())
	for _, c := range []struct{ config, variable, host, failure string }{
		{config: login("127.0.0.1:1"), variable: file, host: "127.0.0.1:1"},
		{variable: file, host: "127.0.0.1:2"},
		{failure: "there are no Google credentials"},
		{variable: login("x"), failure: "cannot be read"},
		{config: secret, failure: "is not the JSON of a service account's key"},
		{config: `{"type": "external_account", "client_secret": "` + secret + `"}`, failure: "is not the JSON of a service account's key"},
	} {
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", c.variable)
		var sent recorder
		client, err := google.Client(t.Context(), config.NewSecret(c.config), &sent)
		if err == nil {
			_, err = client.Get("http://127.0.0.1:3") //nolint:bodyclose // No request is sent.
		}
		if err == nil || !strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), secret) || strings.Join(sent.hosts, " ") != c.host {
			t.Errorf("%+v: asked %q, and got error %v", c, sent.hosts, err)
		}
	}
}
