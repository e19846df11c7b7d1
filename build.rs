fn main() {
    // `esql examples` embeds the folder, and the compiler alone would not notice a new file in it.
    println!("cargo::rerun-if-changed=examples");
}
