package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// dialect is how one database's URLs are written.
type dialect struct {
	port int
	tls  TLSMode
	// tlsKeys and caKeys are its own names for tls and ca, and tlsWords its own values.
	tlsKeys, caKeys []string
	tlsWords        map[string]TLSMode
	// options go to the driver.
	options []string
}

func dialectOf(scheme string) dialect {
	switch scheme {
	case PostgreSQL:
		return dialect{
			port: 5432, tls: TLSPreferred, tlsKeys: []string{"sslmode"}, caKeys: []string{"sslrootcert"},
			tlsWords: map[string]TLSMode{"disable": TLSDisabled, "allow": TLSPreferred, "prefer": TLSPreferred, "require": TLSRequired, "verify-ca": TLSVerify, "verify-full": TLSVerify},
			options:  []string{"channel_binding"},
		}
	case MongoDB:
		return dialect{
			port: 27017, tls: TLSDisabled, tlsKeys: []string{"ssl"}, caKeys: []string{"tlscafile", "ssl_ca_certs"},
			tlsWords: map[string]TLSMode{"true": TLSVerify, "false": TLSDisabled},
			options: []string{
				"appName", "authMechanism", "authSource", "compressors", "connectTimeoutMS", "directConnection", "loadBalanced", "maxStalenessSeconds",
				"readPreference", "readPreferenceTags", "replicaSet", "retryReads", "retryWrites", "serverSelectionTimeoutMS", "srvServiceName", "w",
			},
		}
	}
	return dialect{
		port: 3306, tls: TLSPreferred, tlsKeys: []string{"sslmode", "ssl-mode"}, caKeys: []string{"ssl-ca"},
		tlsWords: map[string]TLSMode{
			"disable": TLSDisabled, "trust": TLSRequired, "verify_ca": TLSVerify, "verify_identity": TLSVerify, "verify-ca": TLSVerify, "verify-full": TLSVerify,
		},
	}
}

// readQuery names an unknown parameter only if it is among the harmless ones.
func (u *URL) readQuery(query string, harmless []string) error {
	d, seen, options := dialectOf(u.Scheme), map[string]bool{}, url.Values{}
	for parameter := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		given, value, _ := strings.Cut(parameter, "=")
		name, err := strings.ToLower(given), error(nil)
		option := slices.IndexFunc(d.options, func(option string) bool { return strings.EqualFold(option, name) })
		switch {
		case name == "tls" || slices.Contains(d.tlsKeys, name):
			name, err = "tls", u.readTLS(d, value)
		case name == "ca" || slices.Contains(d.caKeys, name):
			name, err = "ca", u.readCA(value)
		case option >= 0:
			value, err = percentDecode(value, d.options[option]+" parameter")
			options.Add(d.options[option], value)
		default:
			err = u.unknownParameter(d, given, u.User != "" && slices.Contains(harmless, parameter))
		}
		if err != nil {
			return err
		}
		if seen[name] && name != "readpreferencetags" {
			return &Error{Cause: "the URL gives " + name + " twice", Remedy: "keep one"}
		}
		seen[name] = true
	}
	if u.Options = strings.ReplaceAll(options.Encode(), "+", "%20"); u.CAFile == "" {
		return nil
	}
	if u.TLS != "" && u.TLS != TLSVerify {
		return &Error{
			Cause:  fmt.Sprintf("tls=%s checks no certificate, so ca would have no effect", u.TLS),
			Remedy: "use tls=verify, or remove ca",
		}
	}
	u.TLS = TLSVerify
	return nil
}

func (u *URL) readTLS(d dialect, value string) error {
	var ok bool
	if u.TLS, ok = d.tlsWords[strings.ToLower(value)]; !ok {
		u.TLS, ok = choose(value, TLSPreferred, TLSDisabled, TLSRequired, TLSVerify)
	}
	switch {
	case u.Scheme == MongoDB && (!ok || u.TLS == TLSPreferred):
		return &Error{Cause: "the URL's tls parameter is not valid", Remedy: "use true, false, or required to check no certificate"}
	case !ok:
		return &Error{Cause: "the URL's tls parameter is not valid", Remedy: "use preferred, disabled, required or verify"}
	}
	return nil
}

func (u *URL) readCA(value string) (err error) {
	if value == "" {
		return &Error{Cause: "the URL's ca parameter is empty", Remedy: "give the path of a PEM file"}
	}
	u.CAFile, err = percentDecode(value, "ca parameter")
	return err
}

func (u *URL) unknownParameter(d dialect, name string, harmless bool) error {
	if name := strings.ToLower(name); name == "user" || name == "password" {
		return &Error{Cause: "the user and password cannot be URL parameters", Remedy: urlForm(u.Scheme)}
	}
	remove := "remove it: only " + strings.Join(append(slices.Clone(d.options), "tls"), ", ") + " and ca are known"
	if harmless {
		return &Error{Cause: "unknown URL parameter " + quote(name), Remedy: remove}
	}
	return &Error{Cause: "unknown URL parameter, which may be the end of a password", Remedy: "write an & in a password as %26, or else " + remove}
}
