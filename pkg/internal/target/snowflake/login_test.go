package snowflake

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

func newKey(t *testing.T) *rsa.PrivateKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pkcs1(key *rsa.PrivateKey) string {
	return armour("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

func TestKeyForms(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	text := armour("PRIVATE KEY", der)
	for name, form := range map[string]string{
		"PKCS #8": text, "PKCS #1": pkcs1(key), "no armour": base64.StdEncoding.EncodeToString(der), "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"spaces": strings.ReplaceAll(text, "\n", " "), "escaped": strings.ReplaceAll(text, "\n", `\n`),
	} {
		if got, err := parseKey(form); err != nil || !got.Equal(key) {
			t.Errorf("%s: %v", name, err)
		}
	}
	other, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	public, _ := x509.MarshalPKIXPublicKey(key.Public())
	for form, want := range map[string]string{
		armour("ENCRYPTED PRIVATE KEY", der): "-nocrypt", armour("PRIVATE KEY", other): "no RSA private key",
		armour("PUBLIC KEY", public): "no RSA private key", "./rsa_key.p8": "not its path",
	} {
		if _, err := parseKey(form); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", form, err, want)
		}
	}
}

// This makes no connection, and runs beside no test that does, so that nothing is probed even if it fails.
func TestProbingIsOffWhateverTheEnvironment(t *testing.T) {
	switches := []string{"SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "SF_DISABLE_MINICORE"}
	for _, name := range switches {
		t.Setenv(name, "false")
	}
	if _, err := newLogin(&config.SnowflakeOptions{}, config.NewSecret(pkcs1(newKey(t))), time.Minute); err != nil {
		t.Fatal(err)
	}
	for _, name := range switches {
		if value := os.Getenv(name); value != "true" {
			t.Errorf("%s is %q", name, value)
		}
	}
}

func TestWrongSettings(t *testing.T) {
	t.Parallel()
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(gateway.Close)
	stranger := pkcs1(newKey(t))
	for name, c := range map[string]struct {
		spoil func(*config.SnowflakeOptions)
		want  []string
	}{
		"key":         {func(o *config.SnowflakeOptions) { o.PrivateKey = config.NewSecret(stranger) }, []string{"JWT token is invalid", "RSA_PUBLIC_KEY"}},
		"user":        {func(o *config.SnowflakeOptions) { o.User = "nobody" }, []string{"as nobody", "JWT token is invalid"}},
		"role":        {func(o *config.SnowflakeOptions) { o.Role = "NO_ROLE" }, []string{"log in to Snowflake", "NO_ROLE"}},
		"schema":      {func(o *config.SnowflakeOptions) { o.Schema = "NO_SCHEMA" }, []string{"does not exist", "schema"}},
		"integration": {func(o *config.SnowflakeOptions) { o.StorageIntegration = "NO_LAKE" }, []string{"NO_LAKE", "USAGE on the integration"}},
		"endpoint":    {func(o *config.SnowflakeOptions) { o.Endpoint = gateway.URL }, []string{"502", "check account and endpoint"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, s := newWorld(t)
			orders(w, "id")
			right := s.options
			c.spoil(&s.options)
			if text := wantFailure(t, w, c.want...); strings.Contains(text, strings.Fields(s.options.PrivateKey.Reveal())[5]) {
				t.Errorf("the error has the key: %s", text)
			}
			wantTables(t, s, "")
			s.options = right
			w.Load()
		})
	}
}

func TestNoWarehouse(t *testing.T) {
	w, s := worldOf(t, standInSuite()) // A real user may have a default warehouse.
	orders(w, "id")
	s.options.Warehouse = ""
	wantFailure(t, w, "No active warehouse", "set the target's warehouse")
	wantTables(t, s, "ORDERS$CURSOR")
}
