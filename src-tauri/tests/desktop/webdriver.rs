//! Starts the tray app under WebDriver, and works its pages by what a person reads on them.

use std::net::TcpListener;

use deskmate_harness::desktop::{Process, Session};
use deskmate_harness::home::{DEADLINE, wait_for, wait_until};
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const DOWN: &str = "\u{e015}";

pub struct Driver {
    url: String,
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
    _server: Process,
}

impl Driver {
    pub fn start(session: &Session) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = session.home.spawnable("WebKitWebDriver");
        server.arg(format!("--port={port}")).env("TAURI_WEBVIEW_AUTOMATION", "true");
        let mut driver = Self {
            url: format!("http://127.0.0.1:{port}"),
            client: reqwest::Client::builder().no_proxy().timeout(DEADLINE).build().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            _server: session.logged("driver", &mut server),
        };
        wait_for("WebDriver", || driver.get("/status").ok());
        let app = json!({"binary": session.home.tray_program(), "args": ["--open"]});
        // The default of 30 seconds is shorter than the time that `list_agents` gives an agent CLI.
        let timeouts = json!({"script": DEADLINE.as_millis()});
        let capabilities = json!({"webkitgtk:browserOptions": app, "timeouts": timeouts});
        let wanted = json!({"capabilities": {"alwaysMatch": capabilities}});
        let started = driver.post("/session", wanted).unwrap();
        driver.url += &format!("/session/{}", started["sessionId"].as_str().unwrap());
        driver
    }

    /// Turns to the window with this title, once it is there.
    pub fn turn_to(&self, title: &str) {
        wait_until(&format!("the page of {title}"), || {
            let handles = self.get("/window/handles").unwrap_or_default();
            handles.as_array().into_iter().flatten().any(|handle| {
                self.post("/window", json!({"handle": handle})).is_ok()
                    && self.get("/title").is_ok_and(|found| found == title)
            })
        });
    }

    /// Runs the body of an async function in the page.
    #[track_caller]
    pub fn script(&self, body: &str) -> Value {
        let script = format!("return (async () => {{ {body} }})()");
        self.post("/execute/sync", json!({"script": script, "args": []})).unwrap()
    }

    /// Calls a command as the page could, and returns its result or its refusal as text.
    pub fn invoke(&self, command: &str, arguments: Value) -> String {
        let call = format!("window.__TAURI_INTERNALS__.invoke('{command}', {arguments})");
        self.script(&format!("return {call}.catch(String)")).to_string()
    }

    pub fn text(&self) -> String {
        let script = json!({"script": "return document.body.innerText", "args": []});
        self.post("/execute/sync", script).unwrap_or_default().as_str().unwrap_or("").to_owned()
    }

    #[track_caller]
    pub fn expect(&self, text: &str) {
        wait_until(&format!("{text:?} on the page"), || self.text().contains(text));
    }

    #[track_caller]
    pub fn expect_no(&self, text: &str) {
        wait_until(&format!("{text:?} to go"), || !self.text().contains(text));
    }

    /// Clicks the enabled button that has this text or label.
    #[track_caller]
    pub fn click(&self, name: &str) {
        let path = build_button_xpath(name);
        // A click that closes its own window is reported as an error.
        wait_until(&format!("the button {name:?}"), || {
            self.find(&path).is_some_and(|button| {
                let clicked = self.post(&format!("{button}/click"), json!({}));
                clicked.is_ok() || self.get("/title").is_err()
            })
        });
    }

    /// The viewport coordinates of the center of the enabled button that has this text or label.
    #[track_caller]
    pub fn locate_button(&self, name: &str) -> [i64; 2] {
        let script = format!(
            "const button = document.evaluate({:?}, document).iterateNext();
             if (!button) return null;
             button.scrollIntoView({{block: 'nearest'}});
             const {{x, y, width, height}} = button.getBoundingClientRect();
             return [x + width / 2, y + height / 2].map(Math.round);",
            build_button_xpath(name)
        );
        wait_for(&format!("the button {name:?}"), || {
            serde_json::from_value(self.script(&script)).ok()
        })
    }

    /// Clicks twice at `position`, `interval_ms` apart, whatever is there by the second click.
    #[track_caller]
    pub fn double_click(&self, position: [i64; 2], interval_ms: u64) {
        let [x, y] = position;
        let is_guarded = format!("return document.elementFromPoint({x}, {y}).className");
        wait_until("the previous click's guard", || self.script(&is_guarded) != "click-guard");
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        let pause = json!({"type": "pause", "duration": interval_ms});
        let actions = json!([{"type": "pointerMove", "x": x, "y": y}, down, up, pause, down, up]);
        let mouse = json!({"type": "pointer", "id": "mouse", "actions": actions});
        self.post("/actions", json!({"actions": [mouse]})).unwrap();
    }

    #[track_caller]
    pub fn expect_switch(&self, label: &str, expected: bool) {
        let path = format!("//button[@aria-label='{label}'][@aria-checked='{expected}']");
        wait_for(&format!("{label:?} to be {expected}"), || self.find(&path));
    }

    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        let field = wait_for(label, || self.find(&format!("//input[@aria-label='{label}']")));
        self.post(&format!("{field}/clear"), json!({})).unwrap();
        self.post(&format!("{field}/value"), json!({"text": text})).unwrap();
    }

    /// Presses each key wherever the focus is.
    pub fn press(&self, keys: &[&str]) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes: Vec<Value> = keys.iter().flat_map(stroke).collect();
        let _ = self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
        );
    }

    fn find(&self, xpath: &str) -> Option<String> {
        let found = self.post("/element", json!({"using": "xpath", "value": xpath})).ok()?;
        Some(format!("/element/{}", found.as_object()?.values().next()?.as_str()?))
    }

    fn get(&self, path: &str) -> anyhow::Result<Value> {
        self.send(self.client.get(format!("{}{path}", self.url)))
    }

    fn post(&self, path: &str, body: Value) -> anyhow::Result<Value> {
        self.send(self.client.post(format!("{}{path}", self.url)).json(&body))
    }

    fn send(&self, request: reqwest::RequestBuilder) -> anyhow::Result<Value> {
        self.runtime.block_on(async {
            let response = request.send().await?;
            let status = response.status();
            let mut body: Value = response.json().await?;
            anyhow::ensure!(status.is_success(), "{body}");
            Ok(body["value"].take())
        })
    }
}

fn build_button_xpath(name: &str) -> String {
    let named = format!("normalize-space()='{name}' or @aria-label='{name}' or .//strong='{name}'");
    format!("//*[self::button or self::summary][not(@disabled)][{named}]")
}

impl Drop for Driver {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the page ---\n{}", self.text());
        }
    }
}
