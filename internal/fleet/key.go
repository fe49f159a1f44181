package fleet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"
)

const peerName = "probebench-fleet"

// NewKey makes the secret that the two ends of a control channel know each
// other by: a certificate and its private key, in PEM.
func NewKey() ([]byte, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	// The key lasts as long as its Secret does, whatever the clocks say.
	template := &x509.Certificate{
		DNSNames:  []string{peerName},
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})...), nil
}

// tlsConfig serves both ends, and trusts nobody who lacks the key.
func tlsConfig(key []byte) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair(key, key)
	if err != nil {
		return nil, fmt.Errorf("the load pods' key: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate.Leaf)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{certificate},
		ServerName:   peerName,
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}, nil
}
