//! What each half refuses to start with, and whom the sidecar turns away.

use std::io::{Read, Write};
use std::net::TcpStream;

use deskmate_harness::home::{DEADLINE, Home, wait_until};
use deskmate_harness::telegram::Telegram;

use crate::halves::{Gateway, Host, KEY};

fn failure(home: &Home, command: &str) -> String {
    let output = home.run(&[command]);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_sidecar_starts_only_in_container_mode_with_a_key_on_a_private_address() {
    for (name, value, words) in [
        ("INSTALL_MODE", "native", "Set INSTALL_MODE=container"),
        ("SIDECAR_KEY", "", "openssl rand"),
        ("SIDECAR_KEY", "short", "under 16 characters"),
        ("SIDECAR_LISTEN", "0.0.0.0:7847", "other machines may reach"),
        ("SIDECAR_ADDRESS", "127.0.0.1:1", "belongs in the container"),
    ] {
        let said = failure(&Host::new().home.with(name, value), "sidecar");
        assert!(said.contains(words), "{name}={value}: {said}");
    }
}

#[test]
fn the_gateway_does_not_run_where_the_agent_could_read_the_key() {
    let home = Home::new().with("SIDECAR_ADDRESS", Host::new().address).with("SIDECAR_KEY", KEY);
    assert!(failure(&home.unprivileged(), "serve").contains("must start as root"));
}

#[test]
fn a_stranger_gets_a_challenge_and_nothing_more() {
    let host = Host::new();
    let _sidecar = host.start();
    let heard = [0, 1].map(|_| {
        let mut stream = TcpStream::connect(&host.address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.write_all(&[0; 65]).unwrap();
        let mut heard = String::new();
        stream.read_to_string(&mut heard).unwrap();
        assert!(heard.len() == 48 && !heard.contains(KEY), "{heard}");
        heard
    });
    assert_ne!(heard[0], heard[1]);
    host.wait_for_link("Waiting");
}

#[test]
#[ignore = "needs root; `make test` runs it when started as root"]
fn a_container_with_the_wrong_key_is_told_so_and_never_polls() {
    let (host, telegram) = (Host::new(), Telegram::start());
    let container = host.container(&telegram).with("SIDECAR_KEY", "another-key-of-a-good-length");
    let _sidecar = host.start();
    let gateway = Gateway::start(&container);
    wait_until("the refusal", || gateway.log().contains("refused this SIDECAR_KEY"));
    assert!(telegram.calls("getupdates").is_empty());
}
