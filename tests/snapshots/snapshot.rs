//! Normalizes volatile values, and compares output with its expected file.

use std::process::Command;
use std::{env, fs};

use deskmate_harness::home::{Home, repository};
use serde_json::Value;

/// Fields whose numbers depend on the time or the machine.
const VOLATILE_FIELDS: [&str; 8] = [
    "at",
    "available_bytes",
    "cpu_percent",
    "last_call",
    "pid",
    "started_at",
    "total_bytes",
    "used_bytes",
];

#[track_caller]
pub fn assert_snapshot(home: &Home, file_name: &str, output: &str) {
    let actual = output
        .replace(home.path("").to_str().unwrap(), "[home]")
        .replace(env!("CARGO_PKG_VERSION"), "[version]");
    let actual = format!("{}\n", actual.trim());
    let expected_path = repository().join("tests/snapshots/expected").join(file_name);
    if env::var_os("UPDATE_SNAPSHOTS").is_some_and(|value| value == "1") {
        fs::write(&expected_path, &actual).unwrap();
    }
    let actual_path = home.root.join(file_name);
    fs::write(&actual_path, actual).unwrap();
    let diff = Command::new("diff").arg("-u").args([expected_path, actual_path]).output().unwrap();
    assert!(
        diff.status.success(),
        "{file_name} differs. If that is intended, run with UPDATE_SNAPSHOTS=1.\n{}",
        String::from_utf8_lossy(&[diff.stdout, diff.stderr].concat())
    );
}

#[track_caller]
pub fn assert_json_snapshot(home: &Home, name: &str, mut output: Value) {
    normalize_json(&mut output);
    // The order of an object's keys has no meaning.
    output.sort_all_objects();
    assert_snapshot(home, &format!("{name}.json"), &format!("{output:#}"));
}

fn normalize_json(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize_json),
        Value::Object(fields) => {
            for (name, field) in fields {
                if field.is_number() && VOLATILE_FIELDS.contains(&name.as_str()) {
                    *field = if field.is_f64() { "[float]" } else { "[integer]" }.into();
                }
                normalize_json(field);
            }
        }
        _ => {}
    }
}
