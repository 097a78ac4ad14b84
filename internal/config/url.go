package config

import (
	"net"
	"net/url"
	"strconv"
	"strings"
)

// URL says where a database server is and how to log in, or where an archive of events is.
type URL struct {
	// Scheme is MySQL, PostgreSQL, MongoDB or Snowplow, however the config spells it.
	Scheme string
	// Host has no brackets around an IPv6 address.
	Host string
	Port int
	// Seeds has MongoDB's further hosts, as host:port with commas between.
	Seeds string
	// SRV means that Host is a name for DNS to turn into MongoDB's hosts.
	SRV bool
	// User is empty only for a MongoDB without logins.
	User     string
	Password Secret
	// Database is empty when the URL names none.
	Database string
	TLS      TLSMode
	// CAFile is a PEM file that TLSVerify trusts instead of the system's roots.
	CAFile string
	// Options are the driver's own parameters, encoded as a query. None is a secret.
	Options string
	// Archive is only for Snowplow, which has no server: s3://bucket/prefix or a directory, with no slash at its end.
	Archive string
}

// The schemes.
const (
	MySQL      = "mysql"
	PostgreSQL = "postgres"
	MongoDB    = "mongodb"
	Snowplow   = "snowplow"
)

// TLSMode says how much a connection insists on TLS.
type TLSMode string

// The TLS modes. TLSPreferred is the default, but MongoDB has none such: its default is TLSVerify with SRV, else TLSDisabled.
const (
	// TLSPreferred encrypts if the server can, and checks no certificate.
	TLSPreferred TLSMode = "preferred"
	// TLSDisabled never encrypts.
	TLSDisabled TLSMode = "disabled"
	// TLSRequired always encrypts, and checks no certificate.
	TLSRequired TLSMode = "required"
	// TLSVerify always encrypts, and checks the certificate and its host name.
	TLSVerify TLSMode = "verify"
)

// Addr returns host:port, for dialling.
func (u URL) Addr() string {
	return net.JoinHostPort(u.Host, strconv.Itoa(u.Port))
}

// String returns the URL without its password and parameters.
func (u URL) String() string {
	if u.Scheme == Snowplow {
		return u.archiveURL()
	}
	shown := u.bare()
	return shown.String()
}

func (u URL) bare() url.URL {
	shown := url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(u.Addr()+","+u.Seeds, ","), Path: "/" + u.Database}
	if u.SRV {
		shown.Scheme, shown.Host = u.Scheme+"+srv", u.Host
	}
	if u.User != "" {
		shown.User = url.User(u.User)
	}
	return shown
}

// Template returns the whole URL, with the word PASSWORD in the place of any password.
func (u URL) Template() string {
	if u.Scheme == Snowplow {
		return u.archiveURL()
	}
	shown := u.bare()
	if u.Password != (Secret{}) {
		shown.User = url.UserPassword(u.User, "PASSWORD")
	}
	switch {
	case u.CAFile != "":
		shown.RawQuery = "ca=" + strings.NewReplacer("%", "%25", "&", "%26", "@", "%40").Replace(u.CAFile)
	case u.TLS != u.defaultTLS():
		shown.RawQuery = "tls=" + string(u.TLS)
	}
	shown.RawQuery = strings.Trim(shown.RawQuery+"&"+u.Options, "&")
	shown.RawPath = "/" + strings.ReplaceAll(url.PathEscape(u.Database), "@", "%40")
	return shown.String()
}

func (u URL) defaultTLS() TLSMode {
	if u.SRV {
		return TLSVerify
	}
	return dialectOf(u.Scheme).tls
}
