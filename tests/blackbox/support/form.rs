//! Multipart forms, as callers send them and as providers read them.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use reqwest::{RequestBuilder, header::HeaderMap};

use super::Call;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub file_name: Option<String>,
    pub content: Bytes,
}

impl Part {
    pub fn text(name: &str, text: &str) -> Self {
        Self {
            name: name.into(),
            file_name: None,
            content: text.to_owned().into(),
        }
    }

    pub fn file(name: &str, file_name: &str, content: impl Into<Bytes>) -> Self {
        Self {
            name: name.into(),
            file_name: Some(file_name.into()),
            content: content.into(),
        }
    }
}

pub trait WithForm {
    fn parts(self, parts: &[Part]) -> Self;
}

impl WithForm for RequestBuilder {
    fn parts(self, parts: &[Part]) -> Self {
        let mut body = Vec::new();
        for Part {
            name,
            file_name,
            content,
        } in parts
        {
            let file = file_name
                .iter()
                .map(|it| format!("; filename=\"{it}\"\r\nContent-Type: audio/wav"));
            let file: String = file.collect();
            body.extend(
                format!("--edge\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n")
                    .bytes(),
            );
            body.extend_from_slice(content);
            body.extend(b"\r\n");
        }
        body.extend(b"--edge--\r\n");
        let kind = "multipart/form-data; boundary=edge".parse().unwrap();
        self.headers(HeaderMap::from_iter([(
            reqwest::header::CONTENT_TYPE,
            kind,
        )]))
        .body(body)
    }
}

impl Call {
    pub fn parts(&self) -> Vec<Part> {
        assert_eq!(
            self.header("content-length"),
            Some(&*self.body.len().to_string())
        );
        let boundary = multer::parse_boundary(self.header("content-type").unwrap()).unwrap();
        let mut form = multer::Multipart::new(
            stream::iter([Ok::<_, Infallible>(self.body.clone())]),
            boundary,
        );
        let mut parts = Vec::new();
        while let Some(field) = form.next_field().now_or_never().unwrap().unwrap() {
            parts.push(Part {
                name: field.name().unwrap().into(),
                file_name: field.file_name().map(Into::into),
                content: field.bytes().now_or_never().unwrap().unwrap(),
            });
        }
        parts
    }
}
