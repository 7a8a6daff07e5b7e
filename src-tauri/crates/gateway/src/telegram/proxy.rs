//! Chooses the bot's proxy: `TELEGRAM_PROXY`, then the login shell's variables, then the system's.

use std::net::IpAddr;

use deskmate_protocol::Secret;
use deskmate_system::Environment;
use reqwest::{ClientBuilder, NoProxy, Proxy, Url};

use crate::{ChannelError, ChannelResult};

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

pub async fn configure_proxy(
    client: ClientBuilder,
    api_url: &Url,
    setting: Option<&Secret>,
    environment: &Environment,
) -> ChannelResult<ClientBuilder> {
    if let Some(address) = setting {
        return Ok(client.proxy(parse_proxy("TELEGRAM_PROXY", address.expose())?));
    }
    let names = match api_url.scheme() {
        "https" => ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"],
        _ => ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"],
    };
    let Some((name, address)) = find_variable(environment, &names).await else {
        // reqwest reads the proxy of macOS, but not its exceptions, which cover loopback.
        return Ok(if is_loopback(api_url) { client.no_proxy() } else { client });
    };
    let scheme = if address.contains("://") { "" } else { "http://" };
    let exceptions = find_variable(environment, &["NO_PROXY", "no_proxy"]).await;
    let exceptions = exceptions.and_then(|(_, hosts)| NoProxy::from_string(hosts));
    Ok(client.proxy(parse_proxy(name, &format!("{scheme}{address}"))?.no_proxy(exceptions)))
}

/// The first of `names` that the login shell sets, with its value.
async fn find_variable<'a>(
    environment: &'a Environment,
    names: &[&'static str],
) -> Option<(&'static str, &'a str)> {
    for name in names {
        if let Some(value) = environment.get_login_variable(name).await {
            return Some((name, value));
        }
    }
    None
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The HTTP client would ignore a proxy with an unknown scheme, and connect directly. The error
/// leaves out `address`, which may hold a password.
fn parse_proxy(name: &str, address: &str) -> ChannelResult<Proxy> {
    let url = Url::parse(address).ok().filter(|url| SCHEMES.contains(&url.scheme()));
    url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| ChannelError::Unusable {
        cause: format!("{name} is not the address of a proxy."),
        cure: "Write it like socks5h://host:1080 or http://host:3128, or remove it.".to_owned(),
    })
}
