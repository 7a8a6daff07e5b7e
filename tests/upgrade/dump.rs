//! Serializes a SQLite database as SQL text.

use rusqlite::Connection;
use rusqlite::types::ValueRef;

pub fn dump_database(database: &Connection) -> rusqlite::Result<String> {
    let version: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let mut dump = format!("PRAGMA journal_mode = WAL;\nPRAGMA user_version = {version};\n");
    let mut schema =
        database.prepare("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL")?;
    let mut objects = schema.query([])?;
    while let Some(object) = objects.next()? {
        let (kind, name, sql): (String, String, String) = object.try_into()?;
        dump += &format!("\n{sql};\n");
        if kind == "table" {
            dump += &dump_rows(database, &name)?;
        }
    }
    Ok(dump)
}

fn dump_rows(database: &Connection, table: &str) -> rusqlite::Result<String> {
    let mut statement = database.prepare(&format!("SELECT * FROM {table}"))?;
    let column_count = statement.column_count();
    let inserts = statement.query_map([], |row| {
        let literals: Vec<_> =
            (0..column_count).map(|index| format_literal(row.get_ref_unwrap(index))).collect();
        Ok(format!("INSERT INTO {table} VALUES ({});\n", literals.join(", ")))
    })?;
    inserts.collect()
}

fn format_literal(value: ValueRef) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', "''"));
    match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(_) => quote(value.as_str().unwrap()),
        ValueRef::Blob(bytes) => match str::from_utf8(bytes) {
            // A path stays text, so that a placeholder can replace its prefix.
            Ok(path) if path.starts_with('/') => format!("CAST({} AS BLOB)", quote(path)),
            _ => format!("X'{}'", String::from_iter(bytes.iter().map(|it| format!("{it:02x}")))),
        },
    }
}
