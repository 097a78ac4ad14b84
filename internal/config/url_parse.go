package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

func urlForm(scheme string) string {
	return fmt.Sprintf("write it as %s://user:password@host:%d/database", scheme, dialectOf(scheme).port)
}

// parseSourceURL reads the URL of a source and fills in its defaults.
func parseSourceURL(text string) (URL, error) {
	if scheme, rest := cutScheme(text); strings.HasPrefix(scheme, Snowplow) {
		return parseArchiveURL(scheme, rest)
	}
	u, err := parseURL(text)
	if err != nil {
		return URL{}, err
	}
	if u.User == "" && u.Scheme != MongoDB {
		return URL{}, &Error{Cause: "the URL names no user", Remedy: urlForm(u.Scheme)}
	}
	if u.Database == "" && u.Scheme == PostgreSQL {
		return URL{}, &Error{Cause: "the URL names no database, and a PostgreSQL source copies one", Remedy: urlForm(u.Scheme)}
	}
	if u.TLS == "" {
		u.TLS = u.defaultTLS()
	}
	return u, nil
}

// inherit fills in what a replica's URL leaves out. TLS is included so that the
// source's password never travels with less protection than was asked for.
func (u URL) inherit(source URL) URL {
	if u.User == "" {
		u.User = source.User
	}
	if u.Password == (Secret{}) {
		u.Password = source.Password
	}
	if u.Database == "" {
		u.Database = source.Database
	}
	// MongoDB looks for the user in the URL's database unless authSource says otherwise.
	if own, _ := url.ParseQuery(u.Options); !own.Has("authSource") && u.User == source.User {
		if theirs, _ := url.ParseQuery(source.Options); theirs.Has("authSource") {
			u.Options = strings.TrimPrefix(u.Options+"&authSource="+url.PathEscape(theirs.Get("authSource")), "&")
		}
	}
	if u.TLS == "" {
		u.TLS, u.CAFile = source.TLS, source.CAFile
	}
	return u
}

// parseURL leaves the user, password, database and TLS mode empty when the URL
// does. It cuts the text up itself, because url.Parse ends a password at the
// first /, ? or #, and quotes it in errors.
func parseURL(text string) (URL, error) {
	scheme, rest := cutScheme(text)
	var u URL
	scheme, jdbc := strings.CutPrefix(scheme, "jdbc:")
	switch scheme {
	case MySQL, "mariadb":
		u.Scheme = MySQL
	case PostgreSQL, "postgresql":
		u.Scheme = PostgreSQL
	case MongoDB, MongoDB + "+srv":
		u.Scheme, u.SRV = MongoDB, scheme != MongoDB
	case "":
		return URL{}, &Error{Cause: "the URL does not start with mysql://, postgres:// or mongodb://", Remedy: urlForm(MySQL)}
	default:
		return URL{}, &Error{
			Cause:  fmt.Sprintf("this version does not support %s:// sources", scheme),
			Remedy: "use a mysql://, postgres:// or mongodb:// URL, or snowplow+s3:// for an archive of events",
		}
	}

	login := rest
	if parameter := regexp.MustCompile(`(?i)\?(.*&)?(user|password)=`).FindStringIndex(rest); jdbc && parameter != nil {
		// JDBC's drivers take an @ in these as it is.
		login = rest[:parameter[0]]
	}
	if at := strings.LastIndexByte(login, '@'); at >= 0 {
		if err := u.readLogin(rest[:at]); err != nil {
			return URL{}, err
		}
		rest = rest[at+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	// It would become part of a name, which messages show.
	if regexp.MustCompile(`(?i)^[^?]*[;&](password|pwd)=|;(password|pwd)=`).MatchString(rest + "?" + query) {
		return URL{}, &Error{Cause: "the URL has a password in the wrong place", Remedy: "write a ? before the parameters, and & between them"}
	}
	address, database, _ := strings.Cut(rest, "/")
	if err := u.readAddresses(address); err != nil {
		return URL{}, err
	}
	database = strings.TrimSuffix(database, "/")
	if strings.ContainsAny(database, "/#") {
		return URL{}, &Error{
			Cause:  "the URL goes on after the database's name",
			Remedy: "choose tables with the tables key; in a database's name, write / as %2F and # as %23",
		}
	}
	var err error
	if u.Database, err = percentDecode(database, "database"); err != nil {
		return URL{}, err
	}
	// After password=, or with no user, a parameter could be the end of a password.
	harmless := strings.Split(regexp.MustCompile(`(?is)(password|pwd)=.*`).ReplaceAllString(query, ""), "&")
	if jdbc && u.Scheme != MongoDB {
		if query, err = u.readJDBC(query, scheme == "mariadb"); err != nil {
			return URL{}, err
		}
	}
	if err := u.readQuery(query, harmless); err != nil {
		return URL{}, err
	}
	return u, nil
}

// cutScheme returns the lower-cased scheme, or "" if text does not start with one.
func cutScheme(text string) (scheme, rest string) {
	prefix := regexp.MustCompile(`(?i)^(jdbc:)?[a-z][a-z0-9+.-]{0,30}://`).FindString(text)
	return strings.ToLower(strings.TrimSuffix(prefix, "://")), text[len(prefix):]
}

func (u *URL) readLogin(login string) error {
	user, password, _ := strings.Cut(login, ":")
	if strings.ContainsAny(user, "/?") || regexp.MustCompile(`(?i)[?&](tls|ca|user|password|ssl\w*|tlscafile|appname)=`).MatchString(password) {
		return &Error{
			Cause:  "it is unclear which part of the URL is the host",
			Remedy: "write an @ that follows the host as %40, and a /, ? or & that comes before it as %2F, %3F or %26",
		}
	}
	var err error
	if u.User, err = percentDecode(user, "user"); err != nil {
		return err
	}
	if password, err = percentDecode(password, "password"); err != nil {
		return err
	}
	u.Password, err = parseSecret(password)
	return err
}

func (u *URL) readAddresses(list string) error {
	addresses := []string{list}
	if u.Scheme == MongoDB {
		addresses = strings.Split(list, ",")
	}
	if u.SRV && strings.ContainsAny(list, ":,") {
		return &Error{Cause: "a mongodb+srv:// URL has one host and no port", Remedy: "remove the rest, or use mongodb://"}
	}
	var seeds []string
	for _, address := range addresses[1:] {
		seed := URL{Scheme: u.Scheme}
		if err := seed.readAddress(address); err != nil {
			return err
		}
		seeds = append(seeds, seed.Addr())
	}
	u.Seeds = strings.Join(seeds, ",")
	return u.readAddress(addresses[0])
}

// readAddress shows nothing in errors: if the @ was forgotten, the "port" is
// the password.
func (u *URL) readAddress(address string) error {
	badHost := &Error{Cause: "the URL does not name one valid host", Remedy: urlForm(u.Scheme) + ", with an IPv6 address in [brackets]"}
	parts := regexp.MustCompile(`^(?:([\pL\pN_.-]+)|\[(.+)\])(?::([^:,]*))?$`).FindStringSubmatch(address)
	if parts == nil {
		return badHost
	}
	name, ipv6, port := parts[1], parts[2], parts[3]
	u.Host, u.Port = name, dialectOf(u.Scheme).port
	if ipv6 != "" {
		u.Host = strings.Replace(ipv6, "%25", "%", 1)
		if _, err := netip.ParseAddr(u.Host); err != nil {
			return badHost
		}
	}
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return &Error{Cause: "the URL's port is not a number from 1 to 65535", Remedy: urlForm(u.Scheme)}
		}
		u.Port = int(n)
	}
	return nil
}

func percentDecode(text, part string) (string, error) {
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return "", &Error{
			Cause:  "the URL's " + part + " holds a % that is not followed by two hex digits",
			Remedy: "write a literal % as %25",
		}
	}
	return decoded, nil
}
