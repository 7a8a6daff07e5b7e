//! Removes a delivered notification on macOS, where the plugin's `remove_active` does nothing.
//!
//! The plugin gives each notification a random identifier, so ours is found by a tag in its body.
#![expect(deprecated, reason = "the plugin delivers through NSUserNotificationCenter")]

use objc2::rc::{Retained, autoreleasepool};
use objc2::{ClassType, msg_send};
use objc2_foundation::{NSArray, NSUserNotification, NSUserNotificationCenter};

/// The last line of the body of notification `number`.
pub fn format_tag(number: i32) -> String {
    format!("\nRequest {number:08x}")
}

/// The plugin's thread for the notification ends once it sees that the notification is gone.
pub fn remove_delivered(number: i32) {
    let tag = format_tag(number);
    autoreleasepool(|_| {
        // SAFETY: the method takes no argument and returns the center, or nil outside an app
        // bundle. The generated binding would panic on nil.
        let center: Option<Retained<NSUserNotificationCenter>> =
            unsafe { msg_send![NSUserNotificationCenter::class(), defaultUserNotificationCenter] };
        let Some(center) = center else { return };
        // SAFETY: the method takes no argument and returns an array of notifications, or nil.
        let delivered: Option<Retained<NSArray<NSUserNotification>>> =
            unsafe { msg_send![&*center, deliveredNotifications] };
        for notification in delivered.map_or_default(|array| array.to_vec()) {
            if notification.informativeText().is_some_and(|body| body.to_string().ends_with(&tag)) {
                center.removeDeliveredNotification(&notification);
            }
        }
    });
}
