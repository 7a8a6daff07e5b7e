use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Tokens are assembled here, so that no scanner takes this file for a leak.
const RANDOM: &str = "r7Kq2ZxV9mB4tLw8Ns3YhC6dJf1GpA5eU0iO";

fn create_masker(environment_file: &str) -> Arc<Masker> {
    let mut values = SecretValues::default();
    values.add_assignments(environment_file);
    Masker::new(KnownValues::new(values))
}

fn mask(masker: &Masker, text: &str) -> String {
    let mut text = text.to_owned();
    masker.mask_text(&mut text);
    text
}

/// In each row, `«` and `»` enclose what is masked.
fn assert_masked(masker: &Masker, rows: &[&str]) {
    for row in rows.iter().map(|row| row.replace("RANDOM", RANDOM)) {
        let parts = row.split(['«', '»']).enumerate();
        let expected: String =
            parts.map(|(index, part)| if index % 2 == 1 { MASK } else { part }).collect();
        assert_eq!(mask(masker, &row.replace(['«', '»'], "")), expected);
    }
}

#[test]
fn formatted_secrets_are_masked() {
    assert_masked(
        &create_masker(""),
        &[
            "token «ghp_RANDOM» end",
            "«sk-ant-api03-RANDOM» «sk-RANDOM» «hf_RANDOM» «glpat-RANDOM» «sk_live_RANDOM»",
            "aws «AKIAR7KQ2ZXV9MB4TLW8», slack «xoxb-1234567890-RANDOM»",
            "«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.RANDOM»",
            "https://api.telegram.org/bot123456789:«AARANDOM»/getMe",
            "origin\thttps://ann:«hunter»@git.test/app.git (fetch)",
            "redis://:«p@ss-w0rd»@localhost:6379",
            "url=https://«RANDOM»@git.test/app",
            "GET /hook?a=1&access_token=«abc123def456»&b=2",
            "node server.js --token «abc123def» --db-password=«swordfish» --port 80",
            "mysql -u root -p«swordfish» shop",
            "curl -s -u ann:«swordfish» localhost",
            "Authorization: Bearer «RANDOM»",
            "http.extraheader=AUTHORIZATION: basic «dXNlcjpwYXNzd29yZA==»",
            "export NPM_TOKEN=\"«tok-4f9a1c77»\"",
            "Environment=DB_PASSWORD=«swordfish»",
            "  POSTGRES_PASSWORD: «S3cr3tPassw0rd»\n  password: «Summer2024!x»\n",
            "DB_PASSWORD = '«hunter2hunter»'\nSECRET_KEY = '«django-insecure-k3$9x!q»'",
            "define('DB_PASSWORD', '«RANDOM»');\nset -gx MISTRAL_API_KEY «RANDOM»\n",
            "export DB_PASSWORD=\"«correct.horse.battery»\"",
            "aws_secret_access_key = «RANDOM»",
            r#"{"apiKey": "«RANDOM»"}"#,
            "-----BEGIN RSA PRIVATE KEY-----\n«RANDOMRANDOM»\n«dGFpbA==»\n-----END RSA PRIVATE KEY-----\nnext",
            r#""k": "-----BEGIN PRIVATE KEY-----\«nRANDOM\nRANDOM\n»-----END PRIVATE KEY-----\n","#,
            "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@ «A=b»\n-«PIN=12»\n+«PIN=34»\n\
             diff --git a/a.txt b/a.txt\n@@ -1 +1 @@\n-PIN=12\n",
        ],
    );
}

#[test]
fn hashes_lock_files_and_code_are_unchanged() {
    assert_masked(
        &create_masker(
            "DB_PASSWORD=postgres\nAPI_KEY=your-key-here\nNODE_ENV=development\n\
            SESSION_DRIVER=database\nCACHE_KEY=products\nSESSION_TTL=86400000\nTMUX_SESSION=workspace",
        ),
        &[
            "commit 3c4e533a9f0b7d2e1c8a6b5f4d3e2c1b0a9f8e7d",
            r#""integrity": "sha512-RANDOM+RANDOM/RANDOM==", "js-tokens": "^4.0.0""#,
            r#"checksum = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08""#,
            r#""registry-auth-token": "5.0.2-beta.20240101a1b2c3d4""#,
            "const token = getUserAuthenticationTokenV2(); password = hash_password_sha256(x)",
            "API_KEY=os.environ['API_KEY'] SECRET_KEY=${SECRET_KEY} TOKEN_URL=https://a.test/v2",
            "postgres://postgres:postgres@localhost/db postgres://${USER}:${PASS}@db",
            "https://registry.test:8443/@scope/name ssh://git@git.test:22/app.git",
            "  --password string   the password\n  --token=TOKEN\n--secret <name> --token-file=a1",
            "class=\"sk-fading-circle-with-a-long-name\" Authorization: Bearer ${token}",
            "if line == \"-----BEGIN PRIVATE KEY-----\":\n    return parse(line)\n",
            "-----BEGIN CERTIFICATE-----\nRANDOMRANDOM\n-----END CERTIFICATE-----",
            "import database from 'products' // workspace 86400000",
            "login({ password: 'Password123' })\n  token: Base64Encoded;\nthe token Sha256Digest\n",
            r#"publicKeyToken="b77a5c561934e089""#,
            "postgres development your-key-here ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        ],
    );
    for lock_file in [
        include_str!("../../../../../Cargo.lock"),
        include_str!("../../../../../ui/package-lock.json"),
    ] {
        assert!(!create_masker("").contains_secret(lock_file.as_bytes()).unwrap());
    }
}

#[test]
fn values_of_an_environment_file_are_masked_anywhere() {
    let masker = create_masker(&format!(
        "\u{feff}export API_KEY = 'plain-value' # note\r\n# OLD_TOKEN=earlier-value\r\n\
         DATABASE_URL=postgres://ann:swordfish@db/shop\nSTRIPE={RANDOM}\nDB_NAME=shop-database\n\
         DB_PASSWORD='#x9!kLm2pQ'\nGOOGLE_CREDENTIALS=/Users/ann/key1.json\n"
    ));
    assert_masked(
        &masker,
        &[
            "«plain-value» «earlier-value» «swordfish» «RANDOM» shop-database",
            "«#x9!kLm2pQ» /Users/ann/key1.json",
        ],
    );
}

#[test]
fn a_secret_that_starts_before_the_shown_part_is_masked() {
    let text = format!("key ghp_{RANDOM} end");
    assert_eq!(create_masker("").mask_from(text.as_bytes(), 12), format!("{MASK} end").as_bytes());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_stream_is_masked_as_its_whole_text_is(
        parts in prop::collection::vec(
            prop::sample::select(vec![
                "\n", " ", "é", "plain-value", "ghp_", RANDOM, "://a:", "@b", "--token=", "@@ @@ ", "+",
                "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "diff --git a/.env ", "\x1b[1m",
            ]),
            0..30,
        ),
        cut in any::<prop::sample::Index>(),
    ) {
        let (masker, text) = (create_masker("API_KEY=plain-value"), parts.concat());
        let (first, second) = text.as_bytes().split_at(cut.index(text.len() + 1));
        let mut streamed = Vec::new();
        masker.mask_stream(std::io::Read::chain(first, second), &mut streamed, Source::Other).unwrap();
        let masked = mask(&masker, &text);
        prop_assert!(!masked.contains("plain-value"));
        prop_assert_eq!(String::from_utf8_lossy(&streamed), masked);
    }
}
