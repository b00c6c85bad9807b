function enableSorting(table) {
  const rankedRows = [...table.tBodies[0].rows];
  for (const button of table.querySelectorAll("thead button")) {
    button.addEventListener("click", () => {
      const heading = button.parentElement;
      const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")]
        ?? button.dataset.first;
      table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", order);

      const sign = order === "ascending" ? 1 : -1;
      const entries = rankedRows.map((row) => [row.cells[heading.cellIndex].dataset.key, row]);
      const isNumeric = entries.every(([key]) => !isNaN(key));
      // Empty cells sort last in both orders, and ties keep their rank.
      entries.sort(([a], [b]) => !a - !b || sign * (isNumeric ? a - b : a.localeCompare(b, "en", { numeric: true })));
      table.tBodies[0].append(...entries.map(([, row]) => row));
    });
  }
}

// Returns a logo as a standalone file, with a copy of each outline that it shares with the page.
function serializeLogo(svg) {
  const copy = svg.cloneNode(true);
  for (const reference of copy.querySelectorAll("use")) {
    const path = document.querySelector(reference.getAttribute("href")).cloneNode();
    path.removeAttribute("id");
    for (const name of ["transform", "fill"]) path.setAttribute(name, reference.getAttribute(name));
    reference.replaceWith(path);
  }
  return new XMLSerializer().serializeToString(copy);
}

function createUrl(content, type) {
  return URL.createObjectURL(new Blob([content], { type }));
}

// Downloads the SVG at `svgUrl` as a PNG of 300 dots per inch.
async function downloadPng(svgUrl, fileName) {
  const image = Object.assign(new Image(), { src: svgUrl });
  await image.decode();
  const scale = 300 / 96;
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  Object.assign(document.createElement("a"), { href: canvas.toDataURL("image/png"), download: fileName }).click();
}

function updateDownload(link) {
  if ("text" in link.dataset) {
    link.href = createUrl(link.dataset.text, "application/octet-stream");
    return;
  }
  link.href = createUrl(serializeLogo(link.closest(".logo").querySelector("svg")), "image/svg+xml");
  if (link.download.endsWith(".png")) {
    link.onclick = (event) => {
      event.preventDefault();
      downloadPng(link.href, link.download);
    };
  }
}

// Mirrors the stacks of a logo, and fits each nucleotide's complement into its box.
function reverseComplementLogo(logo, { column_width: columnWidth, symbols }) {
  for (const reference of logo.querySelectorAll("g:last-of-type > use")) {
    const index = symbols.findIndex((symbol) => symbol.href === reference.getAttribute("href"));
    const complement = symbols[3 - index];
    const [left, bottom, right, top] = symbols[index].box;
    const [newLeft, newBottom, newRight, newTop] = complement.box;
    const [a, , , d, e, f] = reference.getAttribute("transform").slice("matrix(".length, -1).split(" ").map(Number);
    const xScale = (a * (right - left)) / (newRight - newLeft);
    const yScale = (d * (top - bottom)) / (newTop - newBottom);
    const x = logo.dataset.width * columnWidth - (e + a * right) - xScale * newLeft;
    reference.setAttribute("transform", `matrix(${xScale} 0 0 ${yScale} ${x} ${f + d * bottom - yScale * newBottom})`);
    reference.setAttribute("href", complement.href);
    reference.setAttribute("fill", complement.fill);
  }
  if (logo.style.marginLeft) {
    logo.style.marginLeft = `${100 - parseFloat(logo.style.marginLeft) - parseFloat(logo.style.width)}%`;
  }
}

function enableStrandToggle(checkbox) {
  checkbox.parentElement.hidden = false;
  checkbox.addEventListener("change", () => {
    for (const logo of checkbox.closest(".motif").querySelectorAll(".logo")) {
      reverseComplementLogo(logo, JSON.parse(document.body.dataset.nucleotides));
      for (const link of logo.querySelectorAll("a:not([data-text])")) {
        link.download = link.download.replace(/(_reverse)?(?=\.\w+$)/, checkbox.checked ? "_reverse" : "");
        updateDownload(link);
      }
    }
  });
}

document.querySelectorAll(".overview").forEach(enableSorting);
document.querySelectorAll("a[download]").forEach(updateDownload);
document.querySelectorAll(".motif input").forEach(enableStrandToggle);
