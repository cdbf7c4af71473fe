//! The wire format, checked against the fleet's conformance vectors (less their `remedy` key).

use wisent_errors::{Code, Failure};

#[test]
fn a_code_decides_severity_retryability_and_outage() {
    for (code, expected) in [
        (Code::Config, "config critical false true"),
        (Code::Auth, "auth warning false false"),
        (Code::NotFound, "not_found warning false false"),
        (Code::RateLimit, "rate_limit warning true false"),
        (Code::Timeout, "timeout error true true"),
        (Code::InfraDown, "infra_down critical true true"),
        (Code::Refused, "refused warning false false"),
        (Code::Unknown, "unknown error false false"),
    ] {
        let (severity, retryable, outage) = (code.severity(), code.retryable(), code.outage());
        assert_eq!(format!("{code} {severity} {retryable} {outage}"), expected);
    }
}

#[test]
fn an_upstream_status_gives_its_code() {
    for (code, statuses) in [
        (Code::Auth, &[401, 402, 403, 407][..]),
        (Code::NotFound, &[404, 410]),
        (Code::Timeout, &[408, 504]),
        (Code::RateLimit, &[429]),
        (Code::Config, &[501, 505]),
        (Code::InfraDown, &[500, 502, 503, 529, 599]),
        (Code::Unknown, &[200, 400, 409, 413, 422, 600]),
    ] {
        for &status in statuses {
            assert_eq!(Code::from_upstream_status(status), code, "status {status}");
        }
    }
}

#[test]
fn a_full_envelope_is_trimmed_and_written_in_order() {
    let failure = Failure::or_fallback(" stado.fleet.enroll ", Code::InfraDown, " stado ")
        .impact("  ")
        .detail(" connect ECONNREFUSED 127.0.0.1:9\n")
        .with_context("host", "example-host");
    assert_eq!(
        failure.to_json(),
        concat!(
            r#"{"failure_point":"stado.fleet.enroll","error_code":"infra_down","service":"stado","#,
            r#""impact":null,"severity":"critical","retryable":true,"outage":true,"#,
            r#""detail":"connect ECONNREFUSED 127.0.0.1:9","#,
            r#""context":{"host":"example-host"}}"#,
        )
    );
}

#[test]
fn blank_names_fall_back_and_are_noted() {
    assert_eq!(
        Failure::or_fallback("   ", Code::Refused, "").to_json(),
        concat!(
            r#"{"failure_point":"unknown","error_code":"refused","service":"unknown","#,
            r#""impact":null,"severity":"warning","retryable":false,"outage":false,"detail":null,"#,
            r#""context":{"wisent_errors.failure_point":"absent","wisent_errors.service":"absent"}}"#,
        )
    );
}

#[test]
fn a_well_formed_point_adds_no_context() {
    for point in [
        "cli",
        "cli.host.user.create",
        "brama.dispatch.bounded-rotation",
        "s3.a_1",
    ] {
        let failure = Failure::or_fallback(point, Code::Unknown, "brama");
        assert!(failure.context.is_empty(), "{failure:?}");
    }
}

#[test]
fn a_malformed_point_is_kept_and_its_flaw_named() {
    for (point, flaw) in [
        ("stado..enroll", "failure-point-segment-empty"),
        ("Brama.dispatch", "failure-point-segment-start"),
        ("stado.fleet enroll", "failure-point-character"),
        ("stado.fleet-", "failure-point-separator"),
        ("a-_b", "failure-point-separator"),
    ] {
        let failure = Failure::or_fallback(point, Code::Unknown, "brama");
        assert_eq!(failure.failure_point, point);
        assert_eq!(failure.context["wisent_errors.failure_point"], "malformed");
        assert_eq!(failure.context["wisent_errors.failure_point_cause"], flaw);
    }
}

#[test]
fn text_stays_on_one_line_and_context_is_sorted() {
    let json = Failure::or_fallback("cli", Code::Unknown, "brama")
        .detail("a \"b\"\\\n\u{1}é")
        .with_context("z", "old")
        .with_context("a", " 1 ")
        .with_context("z", "new")
        .to_json();
    let ending = r#""detail":"a \"b\"\\\n\u0001é","context":{"a":" 1 ","z":"new"}}"#;
    assert!(json.ends_with(ending), "{json}");
}
