package mongodb

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestStandaloneServer(t *testing.T) {
	core.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Standalone: true}))
		p.numbered("c", 1, 10)
		p.Run(1, "sync").Says("standalone", "--replSet", "mode: snapshot")
		p.configure("mode: snapshot", "snapshot: {chunk_rows: 3}")
		p.converge()
		p.WantOps("c", "r=10")
	})
}

// Each message names the next role that is missing, and those roles are enough.
func TestMissingRoles(t *testing.T) {
	t.Parallel()
	test := func(system string) func(*testing.T, *project) {
		return func(t *testing.T, p *project) {
			p.admin(`{"createUser": "user_DB", "pwd": "` + rig.MySQLPassword + `", "roles": []}`)
			p.url = strings.Replace(p.url, rig.MySQLUser+"@", "user_DB@", 1)
			p.configure()
			p.numbered("c", 1, 2)
			grant := func(role, database string) {
				t.Helper()
				p.Run(1, "sync").Says(p.fill(fmt.Sprintf(`db.grantRolesToUser("user_DB", [{role: %q, db: %q}])`, role, database)))
				p.admin(fmt.Sprintf(`{"grantRolesToUser": "user_DB", "roles": [{"role": %q, "db": %q}]}`, role, database))
			}
			grant("read", system)
			grant("read", "DB")
			if p.modern() {
				p.do(`{"collMod": "c", "changeStreamPreAndPostImages": {"enabled": true}}`)
			}
			p.converge()
			p.update("c", `{"_id": 1}`, `{"$set": {"n": 0}}`)
			p.converge()
			p.configure("tables: [c, nowhere.c]")
			grant("readAnyDatabase", "admin")
			p.converge()
		}
	}
	t.Run("replica set", func(t *testing.T) { core.onReplicaSet(t, test("local")) })
	t.Run("cluster", func(t *testing.T) { core.onCluster(t, test("config")) })
}

func TestBadLogins(t *testing.T) {
	newest.onReplicaSet(t, func(_ *testing.T, p *project) {
		url := p.server.URL(p.Database)
		p.Run(1, "sync", strings.TrimSuffix(url, "?authSource=admin"), "lake").Says("refused the login", "authSource")
		p.Run(1, "sync", "mongodb://"+p.server.Addr()+"/"+p.Database, "lake").Says("put a user and a password")
		p.Run(1, "sync", url+"&replicaSet=other&serverSelectionTimeoutMS=1000", "lake").Says("check replicaSet")
		p.admin(`{"createUser": "odd DB", "pwd": "p@ss:/?#%+ word", "roles": ["readAnyDatabase", "clusterMonitor"]}`)
		p.numbered("c", 1, 1)
		p.Run(0, "sync", p.fill("mongodb://odd%20DB:p%40ss%3A%2F%3F%23%25%2B%20word@"+p.server.Addr()+"/DB?authSource=admin"), "lake").Prints("1 snapshot row")
	})
}

// certify writes a key and its self-signed certificate, for this machine under two names.
func certify(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	drive.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "rig"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		DNSNames: []string{"node.freshet.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	drive.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	drive.Must(t, err)
	path := filepath.Join(t.TempDir(), "server.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	drive.Must(t, os.WriteFile(path, both, 0o600))
	return path
}

// This test is not parallel, since it replaces the process's resolver: the CLI's cannot be pointed at a port.
func TestTLSAndSRV(t *testing.T) {
	certificate := certify(t)
	p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Flags: []string{
		"--tlsMode=allowTLS", "--tlsCertificateKeyFile=" + certificate, "--tlsCAFile=" + certificate, "--tlsAllowConnectionsWithoutCertificates",
	}}))
	p.numbered("c", 1, 3)
	url := p.server.URL(p.Database) + "&serverSelectionTimeoutMS=1500&"
	for query, want := range map[string]string{"tls=true": "check tls= and ca=", "ca=" + certify(t): "check tls= and ca=", "ca=missing.pem": "correct ca="} {
		p.Run(1, "sync", url+query, "lake").Says(want)
	}
	p.Run(0, "sync", url+"tlsCAFile="+certificate, "verified").Prints("3 snapshot rows")
	p.Run(0, "sync", url+"tls=required", "unverified").Prints("3 snapshot rows")

	resolveTo(t, netip.MustParseAddrPort(p.server.Addr()))
	run := func(query string) error {
		cfg, err := config.Parse(fmt.Appendf(nil, "{lake: %q, sources: {erp: {url: 'mongodb+srv://%s:%s@cluster.freshet.test/%s?%s'}}}",
			p.Lake.Dir, rig.MySQLUser, rig.MySQLPassword, p.Database, query), "test")
		drive.Must(t, err)
		_, err = pipeline.Sync(t.Context(), cfg, job.Options{})
		return err
	}
	drive.Contains(t, fmt.Sprint(run("serverSelectionTimeoutMS=1500")), "check tls= and ca=")
	drive.Must(t, run("ca="+certificate))
	p.numbered("c", 4, 4)
	drive.Must(t, run("tls=false"))
	p.WantOps("c", "c=1 r=3")
}

// resolveTo answers all of this process's DNS queries with the records of a cluster of one server.
func resolveTo(t *testing.T, server netip.AddrPort) {
	t.Helper()
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	drive.Must(t, err)
	system := net.DefaultResolver
	t.Cleanup(func() {
		net.DefaultResolver = system
		listener.Close()
	})
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", listener.LocalAddr().String())
	}}
	records := map[string]dnsmessage.ResourceBody{
		"TypeSRV _mongodb._tcp.cluster.freshet.test.": &dnsmessage.SRVResource{Port: server.Port(), Target: dnsmessage.MustNewName("node.freshet.test.")},
		"TypeTXT cluster.freshet.test.":               &dnsmessage.TXTResource{TXT: []string{"authSource=admin&replicaSet=rs0"}},
		"TypeA node.freshet.test.":                    &dnsmessage.AResource{A: server.Addr().As4()},
	}
	go func() {
		for packet := make([]byte, 1500); ; {
			n, client, err := listener.ReadFrom(packet)
			var message dnsmessage.Message
			if err != nil || message.Unpack(packet[:n]) != nil {
				return
			}
			question := message.Questions[0]
			message.Response, message.Authoritative, message.Additionals = true, true, nil
			if body := records[question.Type.String()+" "+question.Name.String()]; body != nil {
				message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: body}}
			}
			if reply, err := message.Pack(); err == nil {
				_, _ = listener.WriteTo(reply, client) // The resolver would report a lost answer.
			}
		}
	}()
}
