//! Links the static library, from `LATHE_LIB_DIR` or from where pkg-config says that it is.

use std::{env, process::Command};

fn main() {
    println!("cargo:rerun-if-env-changed=LATHE_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = env::var("LATHE_LIB_DIR").unwrap_or_else(|_| {
        let found = Command::new("pkg-config").args(["--variable=libdir", "lathe"]).output();
        match found {
            Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
            _ => {
                // Checking and documenting need no library, so this is left for the linker to refuse.
                println!("cargo:warning=install lathe, or set LATHE_LIB_DIR to the folder of liblathe.a");
                ".".to_owned()
            }
        }
    });
    println!("cargo:rerun-if-changed={folder}/liblathe.a");
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=static:-bundle=lathe");
}
