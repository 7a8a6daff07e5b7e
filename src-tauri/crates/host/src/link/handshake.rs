//! Each side proves that it holds `SIDECAR_KEY` by signing the other's challenge, so the key never
//! crosses and a recording is useless. Every part has a fixed size, so until the proof a stranger
//! can make the sidecar read 65 bytes and no more.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use deskmate_protocol::{Secret, Settings, random_token};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const GREETING: &[u8; 16] = b"deskmate link 2\n";
const MIN_KEY_BYTES: usize = 16;
const TIME_ALLOWED: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Purpose {
    /// The gateway, which speaks for the owners.
    Control,
    /// One agent's tool calls.
    Tools,
}

pub fn key_in(settings: &Settings) -> anyhow::Result<&Secret> {
    let key = settings.secret("SIDECAR_KEY").filter(|key| key.expose().len() >= MIN_KEY_BYTES);
    key.with_context(|| {
        format!(
            "SIDECAR_KEY is missing or under {MIN_KEY_BYTES} characters. Make one with `openssl \
             rand -hex 32`, and set it on the host and in the container."
        )
    })
}

/// The container's side. It proves itself first, so the sidecar signs nothing for a stranger.
pub async fn dial(address: &str, key: &Secret, purpose: Purpose) -> anyhow::Result<TcpStream> {
    let handshake = async {
        let mut stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let greeting: [u8; 16] = read(&mut stream).await?;
        ensure!(&greeting == GREETING, "what answers there is not this version of Deskmate");
        let (theirs, ours): ([u8; 32], _) = (read(&mut stream).await?, random_token());
        let exchange = [&theirs, ours.as_bytes(), &[purpose as u8]].concat();
        let proof = signature(key, b"container", &exchange).finalize().into_bytes();
        stream.write_all(&[&exchange[32..], &proof[..]].concat()).await?;

        let proof: [u8; 32] = read(&mut stream).await.context("it refused this SIDECAR_KEY")?;
        let verdict = signature(key, b"sidecar", &exchange).verify_slice(&proof);
        ensure!(verdict.is_ok(), "what answers there does not hold SIDECAR_KEY");
        Ok(stream)
    };
    timeout(TIME_ALLOWED, handshake).await.context("it did not answer in time")?
}

/// The sidecar's side.
pub async fn admit(stream: &mut TcpStream, key: &Secret) -> anyhow::Result<Purpose> {
    let handshake = async {
        stream.set_nodelay(true)?;
        let ours = random_token();
        stream.write_all(&[GREETING, ours.as_bytes()].concat()).await?;
        let reply: [u8; 65] = read(stream).await?;
        let (theirs_and_purpose, proof) = reply.split_at(33);
        let exchange = [ours.as_bytes(), theirs_and_purpose].concat();
        let verdict = signature(key, b"container", &exchange).verify_slice(proof);
        ensure!(verdict.is_ok(), "it does not hold SIDECAR_KEY");

        stream.write_all(&signature(key, b"sidecar", &exchange).finalize().into_bytes()).await?;
        match reply[32] {
            byte if byte == Purpose::Control as u8 => Ok(Purpose::Control),
            byte if byte == Purpose::Tools as u8 => Ok(Purpose::Tools),
            _ => bail!("it is another version of Deskmate"),
        }
    };
    timeout(TIME_ALLOWED, handshake).await.context("it did not prove itself in time")?
}

/// The side is signed too, so that one side's proof cannot be played back as the other's.
fn signature(key: &Secret, side: &[u8], exchange: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key.expose().as_bytes())
        .expect("HMAC takes a key of any length")
        .chain_update(side)
        .chain_update(exchange)
}

async fn read<const N: usize>(stream: &mut TcpStream) -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}
