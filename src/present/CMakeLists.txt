gpuwhy_layer(present gpuwhy_analysis)

# The pages' sources. Scripts share one scope, and a page's main.js comes last.
set(web html/web)
gpuwhy_embed(gpuwhy_present page_html ${web}/page.html)
gpuwhy_embed(gpuwhy_present page_css ${web}/common/theme.css ${web}/common/layout.css ${web}/common/widgets.css
  ${web}/report/report.css ${web}/diff/diff.css)
gpuwhy_embed(gpuwhy_present common_js
  ${web}/common/dom.js ${web}/common/format.js ${web}/common/shell.js ${web}/common/table.js ${web}/common/plot.js
  ${web}/common/blocks.js ${web}/common/charts.js ${web}/common/ledger.js)
gpuwhy_embed(gpuwhy_present charts_js ${web}/charts/main.js)
gpuwhy_embed(gpuwhy_present diff_js ${web}/diff/main.js)
gpuwhy_embed(gpuwhy_present report_js
  ${web}/report/spotlight.js ${web}/report/summary.js ${web}/report/kernels.js ${web}/report/roofline.js
  ${web}/report/flame.js ${web}/report/slices.js ${web}/report/timeline_canvas.js ${web}/report/timeline.js ${web}/report/heat_map.js
  ${web}/report/main.js)
