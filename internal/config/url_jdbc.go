package config

import (
	"slices"
	"strings"
)

// readJDBC takes what only a JDBC driver knows out of a query, and returns the rest for readQuery.
func (u *URL) readJDBC(query string, mariaDB bool) (string, error) {
	// These say how the driver connects or hands values to Java, and Freshet has its own ways.
	driversOwn := strings.Fields(`allowmultiqueries allowpublickeyretrieval applicationname autoreconnect cacheprepstmts characterencoding
		connectiontimezone connecttimeout rewritebatchedinserts rewritebatchedstatements servertimezone sockettimeout tcpkeepalive tinyint1isbit
		usecursorfetch uselegacydatetimecode useserverprepstmts useunicode zerodatetimebehavior`)
	var rest []string
	switches := map[string]bool{}
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		var err error
		switch name = strings.ToLower(name); name {
		case "user", "password":
			err = u.readLoginParameter(name, value)
		case "ssl", "usessl", "requiressl", "verifyservercertificate":
			word, known := choose(value, "true", "false")
			if switches[name] = word == "true"; !known {
				err = &Error{Cause: "the URL's " + name + " parameter is not valid", Remedy: "use true or false"}
			}
		default:
			if !slices.Contains(driversOwn, name) {
				rest = append(rest, parameter)
			}
		}
		if err != nil {
			return "", err
		}
	}
	// As in the drivers, an sslMode wins over these.
	u.TLS = jdbcTLS(switches, mariaDB)
	return strings.Join(rest, "&"), nil
}

// jdbcTLS is never less strict than the driver would be.
func jdbcTLS(switches map[string]bool, mariaDB bool) TLSMode {
	switch {
	case len(switches) == 0:
		return ""
	case switches["verifyservercertificate"], switches["ssl"], switches["usessl"] && mariaDB:
		return TLSVerify
	case switches["requiressl"], switches["usessl"]:
		return TLSRequired
	}
	if _, given := switches["usessl"]; given {
		return TLSDisabled
	}
	return ""
}

func (u *URL) readLoginParameter(name, value string) error {
	if name == "user" && u.User != "" || name == "password" && u.Password != (Secret{}) {
		return &Error{Cause: "the URL gives the " + name + " twice", Remedy: "keep one"}
	}
	text, err := percentDecode(value, name)
	switch {
	case err != nil:
	case name == "user":
		u.User = text
	default:
		u.Password, err = parseSecret(text)
	}
	return err
}
