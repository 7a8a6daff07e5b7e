//! Takes a picture of every monitor, and never passes off a black one as a screenshot.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, RgbaImage};
use xcap::{Monitor, XCapResult};

const CURE: &str = if cfg!(target_os = "macos") {
    "Allow Deskmate in System Settings > Privacy & Security > Screen Recording, then reopen it."
} else {
    "Run Deskmate in a desktop session, with DISPLAY set. On Wayland, install XWayland and your \
     desktop's xdg-desktop-portal, then press Take a screenshot in the app's Settings and allow it: \
     GNOME shows that prompt only for the focused app."
};

/// Prints the path of each picture on a line.
pub fn save_monitors(folder: &Path) -> anyhow::Result<()> {
    let pictures = pictures()?;
    for (number, picture) in (1..).zip(pictures) {
        let path = std::path::absolute(folder)?.join(format!("screen-{number}.png"));
        deskmate_system::files::replace(&path, &png(picture)?, 0o600).with_context(|| {
            format!("Cannot save {}. Name a folder that you can write to", path.display())
        })?;
        writeln!(std::io::stdout(), "{}", path.display())?;
    }
    Ok(())
}

/// One for each monitor that shows anything.
fn pictures() -> anyhow::Result<Vec<RgbaImage>> {
    // Without the permission macOS hands over the bare wallpaper, and reports no error.
    #[cfg(target_os = "macos")]
    ensure!(
        objc2_core_graphics::CGPreflightScreenCaptureAccess(),
        "Deskmate may not record the screen. {CURE}"
    );
    let mut pictures =
        every_monitor().map_err(|error| anyhow!("Cannot capture the display ({error}). {CURE}"))?;
    ensure!(!pictures.is_empty(), "The display has no monitor. {CURE}");
    pictures.retain(|picture| picture.pixels().any(|pixel| pixel.0[..3] != [0, 0, 0]));
    ensure!(
        !pictures.is_empty(),
        "The screen came out all black, so it may be asleep or locked. Wake it and try again. \
         If it is awake: {CURE}"
    );
    Ok(pictures)
}

fn every_monitor() -> XCapResult<Vec<RgbaImage>> {
    Monitor::all()?.iter().map(Monitor::capture_image).collect()
}

fn png(picture: RgbaImage) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Up);
    DynamicImage::from(picture).into_rgb8().write_with_encoder(encoder)?;
    Ok(bytes)
}
