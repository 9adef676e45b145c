core_sources += files(
  'bidi.c',
  'document.c',
  'formats.c',
  'html.c',
  'junit.c',
  'logo.c',
  'pdf.c',
  'pdf_pages.c',
  'pdf_table.c',
)
