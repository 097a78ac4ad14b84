package credential

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/freshet-cdc/freshet/internal/config"
)

// TLS returns the settings that a URL's tls= and ca= ask for, or nil if it has TLS off.
// The name is the one that the certificate must have; it is empty for a driver that fills in each host's own.
func TLS(url config.URL, name string) (*tls.Config, error) {
	if url.TLS == config.TLSDisabled {
		return nil, nil
	}
	secure := &tls.Config{ServerName: name, InsecureSkipVerify: url.TLS != config.TLSVerify}
	if url.CAFile != "" {
		pem, err := os.ReadFile(url.CAFile)
		if err != nil {
			return nil, fmt.Errorf("%w; correct ca= in the source's url", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate; correct ca= in the source's url", url.CAFile)
		}
	}
	return secure, nil
}
