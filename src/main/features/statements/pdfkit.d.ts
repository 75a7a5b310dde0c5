// What PDFKit has gained since its types were written.
declare module 'pdfkit/standard-fonts/*' {
  const metrics: object;
  export default metrics;
}

declare namespace PDFKit {
  interface PDFDocument {
    registerStdFonts(...fonts: object[]): void;
  }
}
