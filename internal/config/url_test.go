package config

import "testing"

func TestParseSourceURL(t *testing.T) {
	for text, change := range map[string]func(*URL){
		"mysql://u@h/d":                    func(*URL) {},
		"JDBC:MariaDB://u:@h:/d/?":         func(*URL) {},
		"mysql://u@h":                      func(u *URL) { u.Database = "" },
		"mysql://u@h/my%2Fd b":             func(u *URL) { u.Database = "my/d b" },
		"mysql://u@[::1]:3307/d":           func(u *URL) { u.Host, u.Port = "::1", 3307 },
		"mysql://u@server:p@h/d":           func(u *URL) { u.User, u.Password = "u@server", NewSecret("p") },
		"mysql://u:p@:/?#[] &+é\\@h/d":     func(u *URL) { u.Password = NewSecret(`p@:/?#[] &+é\`) },
		"mysql://u:100%25%40@h/d":          func(u *URL) { u.Password = NewSecret("100%@") },
		"jdbc:mysql://h/d?user=u@server":   func(u *URL) { u.User = "u@server" },
		"jdbc:mysql://u@h/d?password=p@;s": func(u *URL) { u.Password = NewSecret("p@;s") },
		"mysql://u@h/d?tls=disabled":       func(u *URL) { u.TLS = TLSDisabled },
		"mysql://u@h/d?TLS=Required":       func(u *URL) { u.TLS = TLSRequired },
		"mysql://u@h/d?ca=/a+b%40/ca.pem":  func(u *URL) { u.TLS, u.CAFile = TLSVerify, "/a+b@/ca.pem" },
		"mysql://u@h/d?ca=ca&tls=verify&&": func(u *URL) { u.TLS, u.CAFile = TLSVerify, "ca" },
	} {
		t.Run(text, func(t *testing.T) {
			want := URL{Scheme: "mysql", Host: "h", Port: 3306, User: "u", Database: "d", TLS: TLSPreferred}
			change(&want)
			got, err := parseSourceURL(text)
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, got, want)
		})
	}
}

func TestEachDatabasesOwnSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"postgresql://u:p@h/d?sslmode=require&channel_binding=require":          "postgres://u:PASSWORD@h:5432/d?tls=required&channel_binding=require",
		"postgres://u@h:1/d?sslmode=verify-full&sslrootcert=ca.pem":             "postgres://u@h:1/d?ca=ca.pem",
		"mongodb://a,b:2,[::1]/d?replicaset=rs0&authSource=admin":               "mongodb://a:27017,b:2,[::1]:27017/d?authSource=admin&replicaSet=rs0",
		"mongodb://u:p@h/d?ssl=true&tlsCAFile=ca.pem&retryWrites=false":         "mongodb://u:PASSWORD@h:27017/d?ca=ca.pem&retryWrites=false",
		"mongodb+srv://u:p@c.example.net/d?w=majority&appName=a%20b":            "mongodb+srv://u:PASSWORD@c.example.net/d?appName=a%20b&w=majority",
		"mysql://u:p@h:1/d?ssl-mode=REQUIRED":                                   "mysql://u:PASSWORD@h:1/d?tls=required",
		"jdbc:mysql://h/d?user=u&password=p%26&useSSL=false&serverTimezone=UTC": "mysql://u:PASSWORD@h:3306/d?tls=disabled",
		"jdbc:mysql://h/d?user=u&useSSL=true":                                   "mysql://u@h:3306/d?tls=required",
		"jdbc:mysql://h/d?user=u&useSSL=true&verifyServerCertificate=true":      "mysql://u@h:3306/d?tls=verify",
		"jdbc:mysql://h/d?sslMode=VERIFY_IDENTITY&user=u&useSSL=false":          "mysql://u@h:3306/d?tls=verify",
		"jdbc:mariadb://h/d?user=u&useSsl=true":                                 "mysql://u@h:3306/d?tls=verify",
		"jdbc:postgresql://h/d?user=u&password=p&ssl=true":                      "postgres://u:PASSWORD@h:5432/d?tls=verify",
		"mongodb+srv://c.example.net/d?tls=false":                               "mongodb+srv://c.example.net/d?tls=disabled",
	} {
		for _, text := range []string{text, want} {
			u, err := parseSourceURL(text)
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, u.Template(), want)
		}
	}
}

func TestSourceURLFaults(t *testing.T) {
	for text, want := range map[string]string{
		"u:p@tcp(h:3306)/d": "does not start with mysql://",
		"oracle://u@h/d":    "this version does not support oracle://",
		"postgres://u@h":    "names no database",
		"postgres://u@h/d?sslmode=require&tls=verify":     "twice",
		"mongodb+srv://u@h:1/d":                           "one host and no port",
		"mongodb://h,/d":                                  "host",
		"mongodb://u:iam@h/d":                             "give MongoDB a password",
		"mongodb://u@h/d?tls=preferred":                   "use true, false",
		"mongodb://u@h/d?tlsCertificateKeyFilePassword=p": "unknown URL parameter",
		"mysql://u:ssm:@h/d":                              "no parameter's path",
		"mysql://h/d":                                     "no user",
		"mysql://u@/d":                                    "host",
		"mysql://u@::1/d":                                 "[brackets]",
		"mysql://u@[h]/d":                                 "host",
		"mysql://u@a:1,b:2/d":                             "one valid host",
		"mysql://u@h:0/d":                                 "port",
		"mysql://u@h:65536/d":                             "port",
		"mysql://u:100%@h/d":                              "%25",
		"mysql://u@h/d/orders":                            "tables key",
		"mysql://u@h/d?useSSL=true":                       `unknown URL parameter "useSSL"`,
		"mysql://h/d?user=u&password=p":                   "cannot be URL parameters",
		"jdbc:mysql://u@h/d?password=a&b":                 "unknown URL parameter, which may be the end of a password;",
		"jdbc:mysql://h/d?user=u&zone=a&password=p":       `unknown URL parameter "zone"`,
		"jdbc:mysql://h/d?user=u;password=p":              "a ? before the parameters",
		"jdbc:mysql://h/d;user=u;password=p":              "a ? before the parameters",
		"mysql://u@h/d&password=p":                        "a ? before the parameters",
		"mysql://h:3306/d?user=u@server":                  "which part of the URL is the host",
		"jdbc:mysql://u@h/d?user=v":                       "gives the user twice",
		"jdbc:mysql://u@h/d?useSSL=maybe":                 "use true or false",
		"mysql://u@h/d?tls=true":                          "preferred, disabled, required or verify",
		"mysql://u@h/d?tls=verify&tls=disabled":           "twice",
		"mysql://u@h/d?tls=required&ca=f":                 "use tls=verify",
		"mysql://u@h/d?ca=":                               "empty",
		"mysql://u:p@h/d?ca=/me@work/ca":                  "%40",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := FromURL(text, "lake")
			wantError(t, err, 0, want)
		})
	}
}

func TestReplicaKeepsWhatItStates(t *testing.T) {
	s := mustParse(t, withSource("url: mysql://u:p@h/d?ca=f", "snapshot:", "  url: mysql://v:q@r:1/?tls=disabled")).Sources[0]
	want := URL{Scheme: "mysql", Host: "r", Port: 1, User: "v", Password: NewSecret("q"), Database: "d", TLS: TLSDisabled}
	wantEqual(t, *s.Snapshot.URL, want)
}

func TestURLPrints(t *testing.T) {
	u := URL{Scheme: "mysql", Host: "::1", Port: 3306, User: "u", Password: NewSecret("p"), Database: "d"}
	wantEqual(t, u.Addr(), "[::1]:3306")
	wantEqual(t, u.String(), "mysql://u@[::1]:3306/d")
}
