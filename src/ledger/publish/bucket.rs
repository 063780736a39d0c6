//! An S3-compatible bucket as a destination.

use std::io::Read;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::object::RelPath;
use counterfoil_host::http::{self, RetryingClient};
use counterfoil_report::site::FEED;
use md5::{Digest, Md5};
use rusty_s3::actions::{CompleteMultipartUploadResponse, CreateMultipartUpload};
use rusty_s3::{Credentials, S3Action, UrlStyle};
use ureq::http::{Method, Request, Response, StatusCode};

use super::{Destination, bucket_error};

/// A larger file goes in parts of this size, of which S3 takes 10,000.
const PART: u64 = 16 << 20;
const SIGNED_FOR: Duration = Duration::from_secs(3600);
const MAX_REPLY: u64 = 1 << 30;
const ENDPOINT: &str =
    "the bucket's address cannot be used, so check AWS_ENDPOINT_URL and AWS_REGION";

pub(super) struct Bucket {
    bucket: rusty_s3::Bucket,
    /// Empty, or ending in `/`.
    prefix: String,
    credentials: Credentials,
    client: RetryingClient,
}

impl Bucket {
    /// `name` is `BUCKET` or `BUCKET/PREFIX`. The rest comes from the variables that AWS's tools read.
    pub fn from_environment(name: &str) -> Result<Self> {
        let variable = |names: &[&str]| {
            names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let (name, prefix) = name.split_once('/').unwrap_or((name, ""));
        let prefix = prefix.trim_end_matches('/');
        let plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        if name.is_empty() || !name.chars().all(plain) {
            bail!(
                Input,
                "{name:?} is not a bucket's name, which has only letters, digits, dots, hyphens and underscores. Write the destination as s3://BUCKET/PREFIX"
            );
        }
        let prefix = match prefix {
            "" => String::new(),
            _ => format!("{}/", RelPath::new(prefix)?),
        };
        let (Some(key), Some(secret)) =
            (variable(&["AWS_ACCESS_KEY_ID"]), variable(&["AWS_SECRET_ACCESS_KEY"]))
        else {
            bail!(
                Input,
                "a bucket needs an access key, and none is set. Set the environment variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and publish again"
            );
        };
        let credentials = match variable(&["AWS_SESSION_TOKEN"]) {
            Some(token) => Credentials::new_with_token(key, secret, token),
            None => Credentials::new(key, secret),
        };
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let own = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]);
        // Amazon's certificate does not cover a bucket with a dot in its name.
        let style = if own.is_some() || name.contains('.') {
            UrlStyle::Path
        } else {
            UrlStyle::VirtualHost
        };
        let endpoint =
            http::parse_url(&own.unwrap_or(format!("https://s3.{region}.amazonaws.com")))
                .map_err(|error| error.about(ENDPOINT))?;
        let bucket = rusty_s3::Bucket::new(endpoint, style, name.to_owned(), region);
        let bucket = bucket.or_input(ENDPOINT)?;
        Ok(Self { client: RetryingClient::new(bucket.base_url())?, bucket, prefix, credentials })
    }

    fn write_in_parts(&self, key: &str, mut part: Vec<u8>, rest: &mut dyn Read) -> Result<()> {
        let signer = Some(&self.credentials);
        let create = self.bucket.create_multipart_upload(signer, key);
        let created = self.succeed(create, &headers(key), &[])?;
        let created =
            CreateMultipartUpload::parse_response(&String::from_utf8_lossy(created.body()))
                .or_unfinished("the bucket's reply")?;
        let (id, mut tags) = (created.upload_id(), Vec::new());
        let mut upload = || {
            while !part.is_empty() {
                let number = u16::try_from(tags.len() + 1)
                    .or_input("a file is too large for a bucket, so publish to a folder instead")?;
                let sent =
                    self.succeed(self.bucket.upload_part(signer, key, number, id), &[], &part)?;
                let tag = sent.headers().get("etag").and_then(|tag| tag.to_str().ok());
                tags.push(tag.unwrap_or_default().to_owned());
                part = next_part(rest)?;
            }
            let complete = self.bucket.complete_multipart_upload(
                signer,
                key,
                id,
                tags.iter().map(String::as_str),
            );
            let body = complete.clone().body();
            let completed = self.succeed(complete, &[], body.as_bytes())?;
            // This one reports a failure with status 200.
            match CompleteMultipartUploadResponse::parse(&String::from_utf8_lossy(completed.body()))
            {
                Ok(_) => Ok(()),
                Err(_) => Err(bucket_error::explain(&completed, self.credentials.token())
                    .about("the parts were not joined")),
            }
        };
        upload().inspect_err(|_| {
            drop(self.call(self.bucket.abort_multipart_upload(signer, key, id), &[], &[]))
        })
    }

    /// The reply to a request, which must report success.
    fn succeed<'a, A: S3Action<'a>>(
        &self,
        action: A,
        headers: &[(&'static str, &'static str)],
        body: &[u8],
    ) -> Result<Response<Vec<u8>>> {
        self.successful(self.call(action, headers, body)?)
    }

    /// The same, or `None` if the bucket says that it has no such key.
    fn unless_absent<'a>(&self, action: impl S3Action<'a>) -> Result<Option<Response<Vec<u8>>>> {
        let reply = self.call(action, &[], &[])?;
        let absent =
            reply.status() == StatusCode::NOT_FOUND && bucket_error::code(&reply) == "NoSuchKey";
        (!absent).then(|| self.successful(reply)).transpose()
    }

    fn successful(&self, reply: Response<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        match reply.status().is_success() {
            true => Ok(reply),
            false => Err(bucket_error::explain(&reply, self.credentials.token())),
        }
    }

    fn call<'a, A: S3Action<'a>>(
        &self,
        mut action: A,
        headers: &[(&'static str, &'static str)],
        body: &[u8],
    ) -> Result<Response<Vec<u8>>> {
        let mut request = Request::builder().method(A::METHOD.to_str());
        // Object Lock demands a checksum, and MD5 is the one that every such service takes.
        let checksum = (A::METHOD.to_str() == Method::PUT)
            .then(|| ("content-md5", BASE64_STANDARD.encode(Md5::digest(body))));
        for (name, value) in
            headers.iter().map(|&(name, value)| (name, value.into())).chain(checksum)
        {
            request = request.header(name, &value);
            action.headers_mut().insert(name, value);
        }
        let request = request.uri(action.sign(SIGNED_FOR).as_str()).body(body);
        let mut response = self.client.call(request.or_input("the request to the bucket")?)?;
        let body = http::read_body(&mut response, MAX_REPLY)?;
        Ok(response.map(|_| body))
    }
}

impl Destination for Bucket {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let key = format!("{}{path}", self.prefix);
        let found = self.unless_absent(self.bucket.get_object(Some(&self.credentials), &key));
        Ok(found.map_err(|error| error.about(&key))?.map(Response::into_body))
    }

    fn write(&self, path: &str, bytes: &mut dyn Read) -> Result<()> {
        let (key, first) = (format!("{}{path}", self.prefix), next_part(bytes)?);
        let written = if (first.len() as u64) < PART {
            let put = self.bucket.put_object(Some(&self.credentials), &key);
            self.succeed(put, &headers(&key), &first).map(drop)
        } else {
            self.write_in_parts(&key, first, bytes)
        };
        written.map_err(|error| error.about(&key))
    }

    /// For a key that is gone already, Amazon answers 204 and Google 404.
    fn delete(&self, path: &str) -> Result<()> {
        let key = format!("{}{path}", self.prefix);
        let deleted = self.unless_absent(self.bucket.delete_object(Some(&self.credentials), &key));
        deleted.map(drop).map_err(|error| error.about(&key))
    }
}

/// No browser runs evidence as a page, and no cache outlasts a correction or an erasure.
fn headers(key: &str) -> [(&'static str, &'static str); 2] {
    let kind = match key.rsplit('/').next().unwrap_or_default() {
        "checkpoint" => "text/plain; charset=utf-8",
        name if name.ends_with(".html") => "text/html; charset=utf-8",
        name if name.ends_with(".css") => "text/css; charset=utf-8",
        FEED => "application/atom+xml; charset=utf-8",
        name if name.ends_with(".zip") => "application/zip",
        name if name.ends_with(".xlsx") => {
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
        }
        _ => "application/octet-stream",
    };
    [("content-type", kind), ("cache-control", "no-cache")]
}

fn next_part(bytes: &mut dyn Read) -> Result<Vec<u8>> {
    let mut part = Vec::new();
    bytes.take(PART).read_to_end(&mut part)?;
    Ok(part)
}
