//! Steps a timeline by keyboard in headless Chromium, over WebDriver.

use std::env;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Fixture, Server};

// WebDriver's codes for keys.
const TAB: char = '\u{E004}';
const ENTER: char = '\u{E007}';
const END: char = '\u{E010}';
const HOME: char = '\u{E011}';
const LEFT: char = '\u{E012}';
const RIGHT: char = '\u{E014}';

struct Browser {
    http: ureq::Agent,
    session: String,
    _driver: Server,
}

fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

impl Browser {
    fn start(book: &Fixture) -> Option<Self> {
        let (chromium, chromedriver) = on_path("chromium").zip(on_path("chromedriver"))?;
        let mut command = Command::new(chromedriver);
        command.arg("--port=0");
        let driver = Server::start(command, "started successfully on port ");

        let mut args = vec![
            "--headless",
            // Scrolling is then instant, so there is nothing to wait for.
            "--force-prefers-reduced-motion",
            "--disable-dev-shm-usage",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // Chromium's sandbox refuses root, who then owns the files we made.
        if book.path("hello").metadata().unwrap().uid() == 0 {
            args.push("--no-sandbox");
        }
        let http = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        let mut browser = Self {
            http: http
                .timeout_global(Some(Duration::from_secs(300)))
                .build()
                .into(),
            session: format!("http://127.0.0.1:{}", driver.port),
            _driver: driver,
        };
        let options = json!({"goog:chromeOptions": {"binary": chromium, "args": args}});
        let reply = browser.post("session", json!({"capabilities": {"alwaysMatch": options}}));
        browser.session += &format!("/session/{}", reply["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let request = self.http.post(format!("{}/{path}", self.session));
        let mut response = request.send(body.to_string()).unwrap();
        let reply = response.body_mut().read_to_string().unwrap();
        assert!(response.status().is_success(), "{path}: {reply}");
        serde_json::from_str::<Value>(&reply).unwrap()["value"].take()
    }

    fn devtools(&self, command: &str, params: Value) {
        self.post(
            "goog/cdp/execute",
            json!({"cmd": command, "params": params}),
        );
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.post(
            "execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// The text of every element that matches, one to a line.
    fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let text = self.evaluate(&format!("{all}.map(e => e.textContent).join('\\n')"));
        text.as_str().unwrap().into()
    }

    fn press(&self, keys: &[char]) {
        let strokes = keys.iter().flat_map(|key| {
            ["keyDown", "keyUp"].map(|action| json!({"type": action, "value": key}))
        });
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.post("actions", json!({"actions": [keyboard]}));
    }

    #[track_caller]
    fn assert_shows(&self, step: usize, sentence: &str, threads: &str) {
        let said = self.text(".stepper [role=status]");
        assert!(said.starts_with(&format!("Step {step} of 23")), "{said}");
        assert!(said.contains(sentence), "{said}");
        assert_eq!(self.text(".stepper-threads li"), threads);
        assert_eq!(self.text(".step.current .number").trim(), step.to_string());
        let edge = |of: &str, side: &str| {
            let script = format!("document.querySelector('{of}').getBoundingClientRect().{side}");
            self.evaluate(&script).as_f64().unwrap()
        };
        let in_view = edge(".stepper-window", "top")..edge(".stepper-window", "bottom");
        assert!(in_view.contains(&edge(".step.current .number", "top")));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session is what closes Chromium.
        let _ = self.http.delete(&self.session).call();
    }
}

#[test]
fn a_timeline_steps_by_keyboard_and_stands_without_scripts() {
    let book = Fixture::new();
    let Some(browser) = Browser::start(&book) else {
        let reason = "the browser test needs chromium and chromedriver on PATH";
        assert!(env::var_os("CI").is_none(), "{reason}");
        // Not `eprintln!`, which the test harness would hide.
        writeln!(io::stderr(), "SKIPPED: {reason}").unwrap();
        return;
    };
    let server = book.serve();
    let page = format!("http://127.0.0.1:{}/one.html", server.port);
    browser.post("url", json!({"url": page}));

    let is_focused = || browser.evaluate("document.activeElement.matches('.stepper')") == true;
    let reached = (0..40).any(|_| {
        browser.press(&[TAB]);
        is_focused()
    });
    assert!(reached, "Tab never reaches the timeline");

    browser.press(&[LEFT]);
    browser.assert_shows(
        1,
        "main spawns reader",
        "reader runnable in a run queue\nhog not spawned yet",
    );
    browser.press(&[RIGHT; 4]);
    browser.assert_shows(
        5,
        "is free. Watch this.",
        "reader parked on the poller\nhog runnable in a run queue",
    );
    // Markup in a trace stays text.
    browser.press(&[RIGHT; 3]);
    browser.assert_shows(
        8,
        "<b>monitor</b> & {{#include x}}",
        "reader parked on the poller\nhog pinned to carrier-1",
    );
    browser.press(&[END, RIGHT, LEFT]);
    browser.assert_shows(
        22,
        "carrier-0 mounts reader",
        "reader mounted on carrier-0\nhog finished",
    );
    browser.press(&[HOME, TAB, TAB, ENTER, ENTER]);
    browser.assert_shows(
        3,
        "carrier-0 mounts reader",
        "reader mounted on carrier-0\nhog runnable in a run queue",
    );
    assert_eq!(
        browser.evaluate("location.href"),
        page,
        "the arrow keys turned the page"
    );

    browser.devtools(
        "Emulation.setScriptExecutionDisabled",
        json!({"value": true}),
    );
    browser.post("refresh", json!({}));
    assert_eq!(browser.text(".stepper"), "");
    assert_eq!(
        browser.text("svg.timeline .step > text").lines().count(),
        23
    );
    let height = browser.evaluate("document.querySelector('svg.timeline').clientHeight");
    assert!(
        height.as_u64().unwrap() > 400,
        "the static timeline is {height} pixels tall"
    );
}
