//! The structures of RFC 3161, RFC 5035 and RFC 8017.

use cms::cert::x509::ext::Extensions;
use cms::cert::x509::spki::AlgorithmIdentifierOwned as Algorithm;
use cms::content_info::ContentInfo;
use cms::signed_data::{EncapsulatedContentInfo, SignerInfos};
use der::asn1::{BitString, Int, OctetString, Uint, UintRef};
use der::{Any, Sequence};

#[derive(Sequence)]
pub(super) struct Request {
    pub version: u8,
    pub imprint: Imprint,
    pub nonce: Uint,
    pub wants_certificate: bool,
}

#[derive(Sequence)]
pub(super) struct Imprint {
    pub algorithm: Algorithm,
    pub hash: OctetString,
}

#[derive(Sequence)]
pub(super) struct Response {
    pub status: Status,
    pub token: Option<ContentInfo>,
}

#[derive(Sequence)]
pub(super) struct Status {
    pub code: u8,
    pub text: Option<Vec<String>>,
    pub failure: Option<BitString>,
}

/// Unlike the `cms` crate's, this leaves the certificates as they came: authorities send them
/// unsorted, twice over, or mixed with attribute certificates.
#[derive(Sequence)]
pub(super) struct SignedData {
    pub version: u8,
    pub digest_algorithms: Any,
    pub content: EncapsulatedContentInfo,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true")]
    pub certificates: Option<Vec<Any>>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub revocation_lists: Option<Vec<Any>>,
    pub signers: SignerInfos,
}

#[derive(Sequence)]
pub(super) struct TstInfo {
    pub version: u8,
    /// An object identifier, which may be shorter than that type allows.
    pub policy: Any,
    pub imprint: Imprint,
    pub serial: Int,
    /// A GeneralizedTime that, unlike a certificate's, may have a fraction of a second.
    pub time: Any,
    pub accuracy: Option<Vec<Any>>,
    pub ordering: Option<bool>,
    pub nonce: Option<Uint>,
    #[asn1(context_specific = "0", tag_mode = "EXPLICIT", optional = "true")]
    pub authority: Option<Any>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub extensions: Option<Extensions>,
}

/// Both versions of the attribute. Only the second can name an algorithm.
#[derive(Sequence)]
pub(super) struct SigningCertificate {
    pub certificates: Vec<CertificateId>,
    pub policies: Option<Vec<Any>>,
}

#[derive(Sequence)]
pub(super) struct CertificateId {
    pub algorithm: Option<Algorithm>,
    pub hash: OctetString,
    pub issuer_and_serial: Option<Vec<Any>>,
}

#[derive(Sequence)]
pub(super) struct RsaPublicKey<'a> {
    pub modulus: UintRef<'a>,
    pub exponent: UintRef<'a>,
}
