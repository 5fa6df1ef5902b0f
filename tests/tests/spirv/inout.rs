//! Which outputs count as read before they are written.

use vkmend::fetch::{self, Attachment};

use crate::fetch::options;
use crate::support::{Case, mended};

/// Checks the (location, components) that a shader with these outputs and helpers has to fetch.
#[track_caller]
fn fetches(main: &str, expected: &[(u32, u8)]) {
    let source = format!(
        "layout(location = 0) out vec4 o;
        layout(location = 1) out vec4 a[2];
        layout(location = 3, component = 0) out vec2 low;
        layout(location = 3, component = 2) out vec2 high;
        layout(location = 0) flat in int i;
        void set() {{ o = vec4(1); }}
        void maybe_set() {{ if (i == 0) return; o = vec4(1); }}
        void set_or_discard() {{ if (i == 0) discard; else o = vec4(1); }}
        void scale() {{ o *= 2; }}
        void give(out vec4 to) {{ to = vec4(1); }}
        void change(inout vec4 it) {{ it += 1; }}
        void main() {{ {main} }}"
    );
    check(&Case::new("inout.frag", &source), expected);
}

#[track_caller]
fn check(case: &Case, expected: &[(u32, u8)]) {
    let usage = fetch::usage(&case.words, "main", true).unwrap();
    let found: Vec<_> = usage.reads.iter().map(|read| (read.attachment, read.components)).collect();
    assert_eq!(
        found,
        expected
            .iter()
            .map(|&(location, mask)| (Attachment::Color(location), mask))
            .collect::<Vec<_>>()
    );
    assert!(expected.iter().all(|(location, _)| usage.written >> location & 1 != 0));
    assert_eq!(fetch::needed(&case.words, true), !expected.is_empty());
    assert!(!fetch::needed(&case.words, false));
    assert_eq!(mended(&case.words, &options(None)).inputs.len(), expected.len());
}

#[test]
fn branches() {
    fetches("o = vec4(1); o *= 2;", &[]);
    fetches("if (i == 0) o = vec4(1); else o = vec4(2); o *= 2;", &[]);
    fetches("if (i == 0) o = vec4(1); o *= 2;", &[(0, 0xf)]);
    fetches("if (i == 0) o = vec4(1);", &[]);
    fetches(
        "switch (i) { case 0: case 1: o = vec4(1); break; default: o = vec4(2); } o *= 2;",
        &[],
    );
    fetches(
        "switch (i) { case 0: o = vec4(1); case 1: o *= 2; break; default: o = vec4(2); }",
        &[(0, 0xf)],
    );
}

#[test]
fn loops() {
    fetches("o = vec4(0); for (int k = 0; k < i; k++) o += 1;", &[]);
    fetches("for (int k = 0; k < i; k++) o = vec4(k); o *= 2;", &[(0, 0xf)]);
    fetches("do { o = vec4(1); } while (o.x < i); o *= 2;", &[]);
    fetches("do { if (i == 1) continue; o = vec4(1); } while (o.x < i); o = vec4(2);", &[(0, 1)]);
}

#[test]
fn calls() {
    fetches("set(); scale();", &[]);
    fetches("scale(); set();", &[(0, 0xf)]);
    fetches("maybe_set(); scale();", &[(0, 0xf)]);
    fetches("set_or_discard(); scale();", &[]);
    fetches("give(o); change(o);", &[]);
    fetches("change(o);", &[(0, 0xf)]);
    fetches("a[0] = modf(gl_FragCoord, o); o *= 2;", &[]);
}

#[test]
fn components() {
    fetches("o.rgb = vec3(1); o.a = o.r;", &[]);
    fetches("o.rg = vec2(1); o.ba = o.gr;", &[]);
    fetches("o.rgb = vec3(o.a); o.a = 1;", &[(0, 0b1000)]);
    fetches("o = o.bbgg;", &[(0, 0b0110)]);
    fetches("o[i] = 1; o *= 2;", &[(0, 0xf)]);
    fetches("low = vec2(1); high = low;", &[]);
    fetches("low = vec2(1); high = vec2(high.y);", &[(3, 0b1000)]);
}

#[test]
fn arrays() {
    fetches("a[0] = vec4(1); a[1] = a[0];", &[]);
    fetches("a[0] = a[1]; a[1] = vec4(1);", &[(2, 0xf)]);
    fetches("a = vec4[](vec4(1), vec4(2)); o = a[i];", &[]);
    fetches("a[0] = vec4(1); o = vec4(a[i].g); a[1] = o;", &[(2, 0b0010)]);
    fetches("a[i] = vec4(1); a[0] *= 2; a[1] = vec4(0);", &[(1, 0xf)]);
}

#[test]
fn what_is_left_unwritten_keeps_the_attachments_value() {
    fetches("o.r = o.r + 1;", &[(0, 0xf)]);
    fetches("o = o;", &[(0, 0xf)]);
    fetches("a[0] *= 2; if (i == 0) a[1] = vec4(1);", &[(1, 0xf), (2, 0xf)]);
    fetches("vec4 old = o; o = vec4(1); o = old;", &[(0, 0xf)]);
}

#[test]
fn a_swizzled_store_that_loads_first_is_no_read() {
    let text = include_str!("../../shaders/fetch/swizzled-store.spvasm");
    check(&Case::new("both.spvasm", text), &[]);
    check(&Case::new("half.spvasm", &text.replace("OpStore %color %second", "")), &[(0, 0b1000)]);
}

#[test]
fn an_initializer_is_a_write() {
    let text = include_str!("../../shaders/fetch/swizzled-store.spvasm")
        .replace("OpStore %color %second", "");
    check(
        &Case::new("initialized.spvasm", &text.replace("%pointer Output", "%pointer Output %ones")),
        &[],
    );
}
