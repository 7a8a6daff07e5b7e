//! Recognises key, environment and state files by name, in any directory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::lists::{self, entries};

const SECRET_EXTENSIONS: [&str; 15] = [
    "env",
    "pem",
    "key",
    "p8",
    "p12",
    "pfx",
    "ppk",
    "jks",
    "keystore",
    "keytab",
    "kdbx",
    "ovpn",
    "tfstate",
    "tfvars",
    "kubeconfig",
];
const DATA_EXTENSIONS: [&str; 8] = ["", "json", "yml", "yaml", "toml", "ini", "txt", "csv"];
const BACKUP_EXTENSIONS: [&str; 5] = ["backup", "bak", "old", "orig", "save"];
/// A `.pem` or `.key` file whose stem has one of these words holds a certificate or a public key.
const PUBLIC_WORDS: [&str; 13] = [
    "ca",
    "cacert",
    "cert",
    "certs",
    "certificate",
    "chain",
    "fullchain",
    "crt",
    "csr",
    "bundle",
    "pub",
    "public",
    "pubkey",
];
const PRIVATE_WORDS: [&str; 4] = ["key", "priv", "private", "privkey"];
/// Certificates and package signing keys of the system, named after their owners.
const PUBLIC_DIRECTORIES: [&str; 5] =
    ["/usr/share", "/usr/lib", "/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/apt"];

/// Whether reading `path` needs approval because of its file name.
pub fn is_secret_file(path: &Path) -> bool {
    path.file_name().is_some_and(is_secret_file_name)
        && !PUBLIC_DIRECTORIES.iter().any(|directory| path.starts_with(directory))
}

pub fn is_secret_file_name(name: &OsStr) -> bool {
    let name = normalize_name(name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let words = || stem.split(['.', '-', '_']);
    let is_listed = match extension {
        "pem" | "key" => {
            words().any(|word| PRIVATE_WORDS.contains(&word))
                || !words().any(|word| PUBLIC_WORDS.contains(&word))
        }
        _ if DATA_EXTENSIONS.contains(&extension) => is_secret_stem(stem),
        _ => SECRET_EXTENSIONS.contains(&extension),
    };
    (is_listed || is_listed_name(&name)) && !is_sample(&name)
}

/// Whether the file assigns variables, as `.env` does.
pub fn is_environment_file_name(name: &OsStr) -> bool {
    let name = normalize_name(name);
    (has_environment_prefix(&name) || name.ends_with(".env") || name == ".dev.vars")
        && !is_sample(&name)
}

/// Lower case, without the suffixes of an editor's or a tool's backup.
fn normalize_name(name: &OsStr) -> String {
    let mut name = String::from_utf8_lossy(name.as_bytes()).to_ascii_lowercase();
    name.truncate(name.trim_end_matches('~').len());
    if let Some((stem, extension)) = name.rsplit_once('.')
        && BACKUP_EXTENSIONS.contains(&extension)
    {
        name.truncate(stem.len());
    }
    name
}

fn has_environment_prefix(name: &str) -> bool {
    name.strip_prefix(".env")
        .is_some_and(|rest| matches!(rest, "" | "rc") || rest.starts_with(['.', '-', '_']))
}

fn is_listed_name(name: &str) -> bool {
    let is_ssh_key = || {
        let algorithms = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
        algorithms.iter().any(|prefix| name.starts_with(prefix)) && !name.contains('.')
    };
    let is_login = || {
        let endings = ["token", "secret", "password", "passwd", "credentials", "_key", "-key"];
        endings.iter().any(|ending| name.ends_with(ending)) || name.starts_with(".passwd")
    };
    // A scan puts every file name to this test, and only hidden ones can be in the list.
    match name.starts_with('.') {
        true => {
            has_environment_prefix(name)
                || is_login()
                || entries(lists::KEY_NAMES).any(|key| name == key)
        }
        false => is_ssh_key(),
    }
}

fn is_secret_stem(stem: &str) -> bool {
    let prefixes = ["client_secret", "service-account", "service_account", "serviceaccountkey"];
    matches!(stem.trim_start_matches('.'), "secret" | "secrets" | "credentials" | "kubeconfig")
        || prefixes.iter().any(|prefix| stem.starts_with(prefix))
        || stem.ends_with(".tfvars")
}

fn is_sample(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|word| entries(lists::SAMPLE_ENDINGS).any(|it| word == it))
        && !name.contains("example.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_classified_by_pattern() {
        let secret = ".env .env.local .ENV.production .env-prod .env~ .envrc prod.env .dev.vars \
            server.pem privkey.pem ca-key.pem example.com.key master.key store.p12 vault.kdbx \
            terraform.tfstate terraform.tfstate.backup prod.auto.tfvars id_ed25519_work \
            credentials credentials.json secrets.yaml client_secret_1.json kubeconfig .htpasswd \
            .github_token .smbcredentials .passwd-s3fs .msmtprc .authinfo";
        for name in secret.split_whitespace() {
            assert!(is_secret_file_name(name.as_ref()), "{name}");
        }
        let ordinary = ".env.example example.env .env.sample.local secrets.example.yaml env.ts \
            fullchain.pem ca.pem server-cert.pem public.key id_rsa.pub key.rs secrets.py \
            credentials.ts environment.yml .envoy package.json main.tf .netrcx";
        for name in ordinary.split_whitespace() {
            assert!(!is_secret_file_name(name.as_ref()), "{name}");
        }
        assert!(!is_secret_file(Path::new("/etc/ssl/certs/ISRG_Root_X1.pem")));
    }
}
