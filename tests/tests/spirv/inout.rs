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
        int global;
        void set_at(int k) {{ a[k] = vec4(1); }}
        void advance(inout int k) {{ k++; }}
        void advance_global() {{ global++; }}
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

#[test]
fn constant_conditions() {
    fetches("const bool on = false; vec4 c = vec4(i); if (on) c *= o; o = c;", &[]);
    fetches("const bool on = true; if (on) o = vec4(1); o *= 2;", &[]);
    fetches("const bool on = false; if (on) o = vec4(1); o *= 2;", &[(0, 0xf)]);
    fetches("switch (1) { case 1: o = vec4(1); break; default: break; } o *= 2;", &[]);
    fetches("while (true) { o = vec4(1); if (i > 0) break; } o *= 2;", &[]);
    fetches("while (true) { if (i > 0) break; o = vec4(1); } o *= 2;", &[(0, 0xf)]);
    fetches("while (true) { o = vec4(1); break; } a[0] *= o; a[1] = o;", &[(1, 0xf)]);
}

#[test]
fn an_index_that_has_not_changed() {
    const BOTH: &[(u32, u8)] = &[(1, 0xf), (2, 0xf)];
    fetches("a[i] = vec4(1); a[i].a *= 2;", &[]);
    fetches("int k = i / 2; a[k] = vec4(1); if (gl_FragCoord.x > 1) a[k] *= 2;", &[]);
    fetches("for (int k = 0; k < i; k++) { a[k] = vec4(1); a[k].a *= 2; }", &[]);
    fetches("global = i; set_at(global); a[global] *= 2;", &[]);
    fetches("a[i].r = 1; a[i] *= 2;", BOTH);
    fetches("int k = i; a[k] = vec4(1); k++; a[k] *= 2;", BOTH);
    fetches("int k = i; a[k] = vec4(1); advance(k); a[k] *= 2;", BOTH);
    fetches("global = i; a[global] = vec4(1); advance_global(); a[global] *= 2;", BOTH);
    fetches("int k = i; a[k] = vec4(1); frexp(gl_FragCoord.x, k); a[k] *= 2;", BOTH);
    fetches("int k = i; a[k] = vec4(1); do { a[k] *= 2; k = int(a[k].x); } while (k > 0);", BOTH);
}

#[test]
fn loops_over_an_output() {
    fetches("for (int k = 0; k < 4; k++) o[k] = i; if (o.a < 0.5) discard;", &[]);
    fetches("for (int k = 0; k < 3; k++) o[k] = i; if (o.a < 0.5) discard;", &[(0, 0xf)]);
    fetches("for (int k = 1; k >= 0; k--) set_at(k); o = a[i];", &[]);
    fetches(
        "for (int k = 0; k < 2; k++) { if (k == i) continue; set_at(k); } a[1] *= 2; a[0] = a[1];",
        &[(2, 0xf)],
    );
    fetches("a[0] = vec4(1); for (int k = 1; k < 2; k++) a[k] = a[k - 1];", &[]);
}

#[test]
fn a_return_that_an_optimizer_made_a_flag() {
    let text = include_str!("../../shaders/fetch/merged-return.spvasm");
    check(&Case::new("flag.spvasm", text), &[]);
    check(
        &Case::new(
            "wrong.spvasm",
            &text.replace("%false %1 %true %early", "%true %1 %false %early"),
        ),
        &[(0, 1)],
    );
}

#[test]
fn too_many_paths_count_as_a_read() {
    let scatter: String = (0..24)
        .map(|n| format!("int k{n} = 0; if (gl_FragCoord.x > {n}) k{n} = 1; o[k{n}] = 1;"))
        .collect();
    let source = format!(
        "layout(location = 0) out vec4 o; void main() {{ {scatter} while (true) {{ o = vec4(1); break; }} o *= 2; }}"
    );
    assert!(fetch::needed(&Case::new("many.frag", &source).words, true));
}

#[test]
fn an_array_that_specialization_sizes() {
    let fetches = |main: &str, expected| {
        let source = format!(
            "layout(constant_id = 0) const int count = 2;
            layout(location = 0) out vec4 a[count];
            layout(location = 3) out vec4 next;
            void main() {{ {main} }}"
        );
        check(&Case::new("open.frag", &source), expected);
    };
    fetches(
        "for (int k = 0; k < count; k++) { a[k] = vec4(1); a[k].a *= 2; } next = vec4(1);",
        &[],
    );
    fetches("a[0] = vec4(1); next += 1;", &[(3, 0xf)]);
    fetches("a[0] = vec4(1); a[1] += 1; next = vec4(1);", &[(0, 0), (1, 0xf), (2, 0xf)]);
}
